"""Numba compilation with a disk cache where one can be written."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(**flags: Any) -> Callable[[Kernel], Kernel]:
    """Compile a kernel that releases the GIL, so that threads can run it side by side.

    Numba checks only the kernel's own file for changes, so keep a kernel and the kernels that it calls in one file.
    """
    flags = {"nogil": True, "error_model": "numpy", **flags}

    def compile_kernel(kernel: Kernel) -> Any:
        try:
            return numba.njit(cache=True, **flags)(kernel)
        except RuntimeError:  # A read-only install with no writable cache folder.
            return numba.njit(**flags)(kernel)

    return compile_kernel
