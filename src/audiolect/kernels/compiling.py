"""Compiling kernels with Numba, and loading them quickly in later runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from audiolect.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and keep the machine code for the next run."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # With nowhere to write, each run compiles.
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a helper of kernels."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which is a quarter of a short command's time.
        # Finished code needs only the runtime. Numba holds its lock around this.
        context.refresh = partial(rtsys.initialize, context)
        try:
            loaded = super().load_overload(signature, context)
        finally:
            del context.refresh
        if loaded is None:
            context.refresh()
            progress.say_once("Compiling for this processor. Later runs start at once")
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk only means compiling again.
            super().save_overload(signature, compiled)
