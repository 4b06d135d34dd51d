"""Words to a trie."""
