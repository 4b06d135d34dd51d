"""Models that are not tries: they work out a whole distribution for each token."""
