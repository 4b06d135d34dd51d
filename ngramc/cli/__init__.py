"""The `ngramc` command."""

import gc
import os
import sys


def main() -> int:
    """Start as cheaply as Python allows: on a small model, loading the modules is most of a run."""
    # No command does large linear algebra, and OpenBLAS's idle threads would spin on the cores that it needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    import numpy  # noqa: F401  # here, since from deep in other imports it can take a tenth longer

    from .running import command_modules, run

    command_modules(sys.argv[1:])
    gc.freeze()  # modules are never garbage, so no later collection need visit them
    gc.enable()
    return run(sys.argv[1:])
