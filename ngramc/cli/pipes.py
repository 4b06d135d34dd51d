"""Let a command read a pipe more than once."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from .._text.files import can_be_read_again, opened, reading
from .inputs import shown_name


@contextmanager
def rereadable(name: str) -> Iterator[str]:
    """The name of a file, or of a temporary copy of what comes from a pipe."""
    if can_be_read_again(name):
        yield name
        return
    with tempfile.TemporaryDirectory(prefix="ngramc-") as folder:
        copy = os.path.join(folder, os.path.basename(shown_name(name)))
        with opened(name) as source, open(copy, "wb") as target, reading(shown_name(name)):
            shutil.copyfileobj(source, target)
        yield copy
