"""The `Subwords` tokenizer: normalising raw text, and having a library cut it into pieces."""
