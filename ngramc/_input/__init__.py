"""Text as callers give it: files, corpora and JSON Lines."""
