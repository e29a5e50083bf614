"""How the loops over pixels and faces are compiled.

Three habits let the compiler do many pixels at once. Indices are unsigned, since Numba tests a signed one for wrapping
around. Constants are `float32`, since a plain one widens all that it meets. And a loop either computes or looks up.

Numba's cache on disk watches only a kernel's own file. After an edit of what it takes from another, delete the `*.nbi`.
"""

from collections.abc import Callable

import numba
from numba.core import event

from datafarm.timing import CLOCK, Stage


def kernel[T](function: Callable[..., T]) -> Callable[..., T]:
    return numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)


def inlined[T](function: Callable[..., T]) -> Callable[..., T]:
    """A part of a kernel."""
    return numba.njit(cache=True, fastmath=True, error_model="numpy", forceinline=True)(function)


class _Compiling(event.Listener):
    """It happens once, so it must not count in what an episode is expected to take."""

    def on_start(self, _: event.Event) -> None:
        CLOCK.enter(Stage.OTHER)

    def on_end(self, _: event.Event) -> None:
        CLOCK.leave()


event.register("numba:compiler_lock", _Compiling())
