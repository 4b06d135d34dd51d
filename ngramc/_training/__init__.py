"""From text or counts to a model: read, choose the vocabulary, count, estimate."""
