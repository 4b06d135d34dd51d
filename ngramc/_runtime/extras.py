"""Import a library that only some features need."""

from importlib import import_module
from typing import Any


def import_extra(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {package}", name=error.name) from error
