"""The compiled core: text to ids, ids to counts, counts to probabilities, and queries."""
