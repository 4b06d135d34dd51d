"""Text or rows of n-grams to a trie of counts; merging."""
