"""Prediction and sampling: the queries, their options and indexes, and the joining of tokens into text."""
