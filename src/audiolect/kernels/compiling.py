"""Compiling kernels with Numba, and keeping their machine code for later runs."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from numba.extending import register_jitable

import audiolect

Function = TypeVar("Function", bound=Callable[..., Any])


def _target_features() -> str:
    """Of the processor that Numba compiles for. With NUMBA_CPU_NAME=generic there are none."""
    if numba.config.CPU_FEATURES is not None:
        return str(numba.config.CPU_FEATURES)
    try:
        return str(llvmlite.binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot ask on every system.
        return ""


LANES = 32 if "+avx512f" in _target_features() else 16
"""The numbers in a vector. Two registers a vector hide the latency of a multiply-add."""

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = f"{LANES}_{hashlib.sha256(audiolect.__version__.encode() + _SOURCES).hexdigest()[:8]}"


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and keep the machine code for the next run."""
    # Numba's cache knows a function by its name and its own file, so the name says what else its code depends on.
    function.__qualname__ += f"_{_EDITION}"
    try:
        compiled = numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # With nowhere to write, each run compiles.
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))
