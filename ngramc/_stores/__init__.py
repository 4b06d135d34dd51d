"""The trie and the other layouts of n-grams; what a model holds."""
