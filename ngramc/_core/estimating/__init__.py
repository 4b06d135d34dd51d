"""Counts to probabilities, and passes that change probabilities."""
