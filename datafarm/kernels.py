"""How the loops over pixels and faces are compiled.

Three habits let the compiler do many pixels at once. Indices are unsigned, since Numba tests a signed one for wrapping
around. Constants are `float32`, since a plain one widens all that it meets. And a loop either computes or looks up.
"""

import numba

kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = numba.njit(cache=True, fastmath=True, error_model="numpy", forceinline=True)
