"""New models from the probabilities of old ones: pruning and mixing."""
