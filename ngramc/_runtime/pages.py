"""Map memory and files in huge pages."""

import errno
import mmap
import sys
from contextlib import suppress
from typing import IO


def prefer_huge_pages(mapping: mmap.mmap) -> None:
    """Random reads are much faster through huge pages. The system may decline."""
    if sys.platform == "linux":
        with suppress(OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE)


def mapped(file: IO[bytes], name: str) -> mmap.mmap:
    try:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
        raise MemoryError(f"there is no room to map {name}") from error
    prefer_huge_pages(mapping)
    return mapping
