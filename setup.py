"""Compile every .pyx file. NGRAMC_CHECKED=1 adds Cython's bounds checks and the sanitizers."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("NGRAMC_CHECKED") == "1"
RUNTIME = "ngramc/_runtime"

SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"] if CHECKED else []
# Nodes and slots are read from plain integer arrays, which strict aliasing forbids.
FLAGS = ["-fno-strict-aliasing", "-fno-math-errno", "-Wno-sign-compare"]
FLAGS += ["-ffp-contract=off"]  # fused multiply-adds would give a model trained on Arm other bytes
FLAGS += ["-O1", "-g1", "-fno-omit-frame-pointer", *SANITIZERS] if CHECKED else ["-O3", "-g0"]
# Without this, importing a module would turn a free-threaded Python's GIL on.
MACROS = [("CYTHON_FREETHREADING_COMPATIBLE", "1")] if sysconfig.get_config_var("Py_GIL_DISABLED") else []

extensions = [
    Extension(
        ".".join(path.with_suffix("").parts),
        [path.as_posix()],
        include_dirs=[RUNTIME],
        define_macros=MACROS,
        depends=[header.as_posix() for header in sorted(Path(RUNTIME).glob("*.h"))],
        extra_compile_args=[] if sys.platform == "win32" else FLAGS,
        extra_link_args=SANITIZERS,
        # Without it, glibc binds exp2 and log2 to their oldest and slowest versions.
        libraries=["m"] if sys.platform == "linux" else [],
    )
    for path in sorted(Path("ngramc").rglob("*.pyx"))
]
build = "build/checked" if CHECKED else "build"

setup(
    options={"build": {"build_base": build}, "build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        extensions,
        build_dir=f"{build}/cython",
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": CHECKED,
            "cdivision": True,
        },
    ),
)
