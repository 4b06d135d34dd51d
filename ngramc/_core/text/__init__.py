"""Text to words: tokenizing and vocabularies."""
