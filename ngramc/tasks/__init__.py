"""Everyday jobs, each built on a model."""

from ._classifying import Classifier
from ._completing import Completer
from ._correcting import Corrector
from ._filtering import cross_entropy_differences, document_perplexities
from ._ranking import rank
from ._similarity import similarity
from ._writing import Writer

__all__ = [
    "Classifier",
    "Completer",
    "Corrector",
    "Writer",
    "cross_entropy_differences",
    "document_perplexities",
    "rank",
    "similarity",
]
