"""Files and corpora, tokenizers, and vocabularies."""
