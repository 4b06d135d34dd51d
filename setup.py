"""Compile every .pyx file. NGRAMC_CHECKED=1 turns Cython's run-time checks back on."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("NGRAMC_CHECKED") == "1"
CORE = "ngramc/_core"

# Nodes and slots are read from plain integer arrays, which strict aliasing forbids.
FLAGS = (
    [] if sys.platform == "win32" else ["-O3", "-g0", "-fno-strict-aliasing", "-fno-math-errno", "-Wno-sign-compare"]
)

extensions = [
    Extension(
        ".".join(path.with_suffix("").parts),
        [path.as_posix()],
        include_dirs=[CORE],
        depends=[f"{CORE}/intrinsics.h"],
        extra_compile_args=FLAGS,
    )
    for path in sorted(Path("ngramc").rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": CHECKED,
            "nonecheck": CHECKED,
            "cdivision": True,
        },
    )
)
