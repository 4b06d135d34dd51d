"""Everyday jobs, each built on the public `Model`."""

from ._filtering import cross_entropy_differences, document_perplexities

__all__ = ["cross_entropy_differences", "document_perplexities"]
