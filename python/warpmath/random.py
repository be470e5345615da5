"""Random numbers that are the same on every device, with the names of `numpy.random.Generator`."""

import math
import numbers
import operator
import os
import secrets
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _core
from ._libraries import NUMPY, Array, Library, as_array, library_of

__all__ = ["Generator"]

_Size = int | Sequence[int] | None
_MAX_TRIALS = 10**15


class Generator:
    """A stream of random numbers. With PCG64, `random` gives the values of NumPy's `default_rng`.

    `seed` and `stream` are below 2^64, and the streams of one seed are independent. Without a seed,
    the system picks one. A pickled or copied generator goes on from the same place.

    The parameters of a distribution are single numbers. Each method fills `out` if it is given.
    Otherwise it returns a new array of `size`, with the library and the device of `like`, or NumPy's.

    >>> Generator(1).normal(size=(2, 3)).shape
    (2, 3)
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        stream: int = 0,
        algorithm: Literal["pcg64", "philox"] = "pcg64",
    ) -> None:
        seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not (0 <= seed < 1 << 64 and 0 <= stream < 1 << 64):
            raise ValueError(
                f"Generator: the seed is {seed} and the stream {stream}; expected 0 to 2^64 - 1"
            )
        self._start(algorithm, _core.Generator(algorithm, seed, stream))

    def _start(self, algorithm: str, state: _core.Generator) -> None:
        self._algorithm, self._state, self._lock = algorithm, state, threading.Lock()
        _generators.add(self)

    def __getstate__(self) -> tuple[str, bytes]:
        return self._algorithm, self._state.to_bytes()

    def __setstate__(self, saved: tuple[str, bytes]) -> None:
        self._start(saved[0], _core.Generator.from_bytes(*saved))

    def _draw(
        self,
        name: str,
        first: float,
        second: float,
        size: _Size,
        dtype: Any,
        out: Array,
        like: Array,
    ) -> Array:
        library, result = _destination(size, dtype, "float64", out, like)
        with self._lock:
            self._state = self._state.fill(library.context, name, first, second, result)
        return _returned(result, size, out, like)

    def random(
        self, size: _Size = None, dtype: Any = None, out: Array = None, *, like: Array = None
    ) -> Array:
        """Uniform values from 0 to below 1, in float64 or float32."""
        return self._draw("uniform", 0, 1, size, dtype, out, like)

    def standard_normal(
        self, size: _Size = None, dtype: Any = None, out: Array = None, *, like: Array = None
    ) -> Array:
        """Normal values with a mean of 0 and a standard deviation of 1."""
        return self._draw("normal", 0, 1, size, dtype, out, like)

    def uniform(
        self,
        low: float = 0.0,
        high: float = 1.0,
        size: _Size = None,
        *,
        dtype: Any = None,
        out: Array = None,
        like: Array = None,
    ) -> Array:
        """Uniform values from `low` to below `high`."""
        return self._draw("uniform", low, high, size, dtype, out, like)

    def normal(
        self,
        loc: float = 0.0,
        scale: float = 1.0,
        size: _Size = None,
        *,
        dtype: Any = None,
        out: Array = None,
        like: Array = None,
    ) -> Array:
        """Normal values with the mean `loc` and the standard deviation `scale`."""
        return self._draw("normal", loc, scale, size, dtype, out, like)

    def lognormal(
        self,
        mean: float = 0.0,
        sigma: float = 1.0,
        size: _Size = None,
        *,
        dtype: Any = None,
        out: Array = None,
        like: Array = None,
    ) -> Array:
        """Values whose logarithms are normal, with this mean and standard deviation."""
        return self._draw("lognormal", mean, sigma, size, dtype, out, like)

    def exponential(
        self,
        scale: float = 1.0,
        size: _Size = None,
        *,
        dtype: Any = None,
        out: Array = None,
        like: Array = None,
    ) -> Array:
        """Exponential values with the mean `scale`."""
        if not 0 < scale < math.inf:
            raise ValueError(f"exponential: `scale` is {scale}; expected a positive finite number")
        return self._draw("exponential", 1 / scale, 0, size, dtype, out, like)

    def gamma(
        self,
        shape: float,
        scale: float = 1.0,
        size: _Size = None,
        *,
        dtype: Any = None,
        out: Array = None,
        like: Array = None,
    ) -> Array:
        """Gamma values, whose mean is `shape * scale`."""
        return self._draw("gamma", shape, scale, size, dtype, out, like)

    def poisson(
        self, lam: float = 1.0, size: _Size = None, *, out: Array = None, like: Array = None
    ) -> Array:
        """Poisson counts with the mean `lam`, in int64."""
        return self._draw("poisson", lam, 0, size, "int64", out, like)

    def binomial(
        self, n: int, p: float, size: _Size = None, *, out: Array = None, like: Array = None
    ) -> Array:
        """The successes in `n` trials of probability `p`, in int64."""
        if not 0 <= operator.index(n) <= _MAX_TRIALS:
            raise ValueError(f"binomial: `n` is {n}; expected 0 to {_MAX_TRIALS:.0e}")
        return self._draw("binomial", n, p, size, "int64", out, like)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: _Size = None,
        dtype: Any = None,
        endpoint: bool = False,
        *,
        out: Array = None,
        like: Array = None,
    ) -> Array:
        """Integers from `low` to below `high`, or from 0 to below `low`. `endpoint` includes the end."""
        low, high = map(operator.index, (0, low) if high is None else (low, high))
        library, result = _destination(size, dtype, "int64", out, like)
        ends = low, high if endpoint else high - 1
        with self._lock:
            self._state = self._state.fill_integers(library.context, ends, result)
        return _returned(result, size, out, like)

    def permutation(self, x: Any, *, like: Array = None) -> Array:
        """The numbers below `x` in a random order, or the rows of the array `x` in one."""
        is_count = isinstance(x, numbers.Integral)
        library, x = (library_of(like), int(x)) if is_count else as_array(x)
        with self._lock:
            count = max(0, x) if is_count else len(x)
            self._state, order = self._state.permutation(library.context, count)
        return order if is_count else x[order]


_generators: weakref.WeakSet[Generator] = weakref.WeakSet()


def _renew_locks() -> None:
    """In the child of a fork, the thread that held one is gone, and so is its draw."""
    for generator in _generators:
        generator._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def _destination(
    size: _Size, dtype: Any, default: str, out: Array, like: Array
) -> tuple[Library, Array]:
    library = library_of(like if out is None else out)
    shape = () if size is None else tuple(size) if isinstance(size, Iterable) else (size,)
    if out is None:
        return library, library.empty(shape, default if dtype is None else library.name_of(dtype))
    out = library.writable(out)
    if size is not None and tuple(out.shape) != shape:
        raise ValueError(f"random: `out` has shape {tuple(out.shape)}; expected {shape}")
    if dtype is not None and library.name_of(dtype) != library.name_of(out.dtype):
        raise TypeError(f"random: `out` has the type {out.dtype}; expected {dtype}")
    return library, out


def _returned(result: Array, size: _Size, out: Array, like: Array) -> Array:
    """NumPy gives a number where there is no size."""
    is_number = size is None and out is None and library_of(like) is NUMPY
    return result.item() if is_number else result
