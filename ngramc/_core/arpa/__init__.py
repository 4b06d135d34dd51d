"""The entries of ARPA files, read and written."""
