"""What generation needs in Python: its options, its indexes, and the joining of tokens into text."""
