"""Train, score and filter on a Dask cluster whose machines share a file system. See docs/large-corpora.md."""

try:
    from ._scoring import filter, score
    from ._training import train
except ModuleNotFoundError as error:
    raise ImportError('ngramc.distributed needs Dask: pip install "dask[distributed]"') from error

__all__ = ["filter", "score", "train"]
