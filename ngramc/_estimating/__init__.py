"""Counts to probabilities; pruning and mixing."""
