"""Plans, and the cache of them behind the functions."""

import math
import operator
import re
import sys
from collections.abc import Sequence
from typing import Any, Literal

from .._core import Context, Transform
from .._libraries import Array, Library, as_array, working_type
from ._arguments import integers, resolved, thread_count

Norm = Literal["backward", "ortho", "forward"] | None

_NAME = re.compile(r"(i?)(fft|rfft|hfft|dct|dst)([2n]?)")
_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
# The points of the input and of the output that make a cosine or sine transform orthogonal, when
# the first are multiplied by the root of 2 and the second are divided by it.
_WEIGHTED: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "dct1": ((0, -1), (0, -1)),
    "dct2": ((), (0,)),
    "dct3": ((0,), ()),
    "dst2": ((), (-1,)),
    "dst3": ((-1,), ()),
}
_MAX_PLANS = 32
# A plan's tables grow with the lengths of its axes, so their sum bounds the cache's memory.
_MAX_TOTAL_LEN = 1 << 22


class Plan:
    """One transform, prepared for arrays with the shape, the precision and the device of `x`.

    `name` is that of a function of this module, and the other arguments are that function's. For
    one axis, `s` and `axes` are its `n` and `axis`. Any number of threads may call a plan.

    >>> import numpy as np
    >>> plan = Plan("rfft", np.empty((100, 64)), norm="ortho")
    >>> plan(np.ones((100, 64))).shape
    (100, 33)
    """

    def __init__(
        self,
        name: str,
        x: Any,
        s: int | Sequence[int] | None = None,
        axes: int | Sequence[int] | None = None,
        norm: Norm = None,
        *,
        type: int = 2,
        orthogonalize: bool | None = None,
    ) -> None:
        if not (parts := _NAME.fullmatch(name)):
            raise ValueError(f"Plan: `name` is {name!r}; expected a function of warpmath.fft")
        is_inverse, kind, suffix = bool(parts[1]), parts[2], parts[3]
        scaling: str = "backward" if norm is None else norm
        if scaling not in _OPPOSITE:
            raise ValueError(
                f'{name}: Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"'
            )
        library, x = as_array(x)
        self._name, self._gpu, self._shape = name, library.gpu, tuple(x.shape)
        self._dtype = self._given = working_type(name, library.name_of(x.dtype))

        # A Hermitian transform is the opposite real one of the conjugates.
        self._is_hermitian = kind == "hfft"
        if self._is_hermitian:
            is_inverse, scaling = not is_inverse, _OPPOSITE[scaling]
        family = {"fft": "complex", "rfft": "real", "hfft": "real"}.get(kind, f"{kind}{type}")
        self._keeps_type, self._is_inverse = family != "real", is_inverse
        if kind in ("dct", "dst") and type not in (1, 2, 3, 4):
            raise ValueError(f"{name}: `type` is {type!r}; expected 1 to 4")
        if family == "complex" or (family == "real" and is_inverse):
            self._dtype = working_type(name, self._dtype, "complex64")
        elif family == "real" and self._dtype.startswith("complex"):
            raise TypeError(f"{name}: `x` is complex; expected a real array")

        signal = self._resolve(s, axes, suffix, is_halved=family == "real" and is_inverse)
        if family == "real" and not self._axes:
            raise ValueError(f"{name}: there are no axes; expected one or more")
        self._total_len = sum(signal[axis] for axis in self._axes)
        self._transform = None
        if self._axes:
            self._transform = Transform(
                library.context, family, is_inverse, self._dtype, signal, self._axes, scaling
            )

        # The native transform is orthogonal exactly if its norm is "ortho".
        is_weighted = orthogonalize is not None and bool(orthogonalize) != (scaling == "ortho")
        sides = _WEIGHTED.get(family if is_weighted else "", ((), ()))
        self._weight = math.sqrt(2 if orthogonalize else 0.5)
        self._weighted = [
            [(slice(None),) * axis + (point,) for axis in self._axes for point in points]
            for points in (sides[::-1] if is_inverse else sides)
        ]
        self._part = tuple(map(slice, map(min, self._shape, self._resized)))
        self._is_plain = self._resized == self._shape and not is_weighted and kind != "hfft"

    def _resolve(self, s: Any, axes: Any, suffix: str, is_halved: bool) -> list[int]:
        """Sets the axes and the shape that the input is brought to, and returns the signal's."""
        lens, axes = integers(self._name, "s", s), integers(self._name, "axes", axes)
        if axes is None:
            axes = {"": (-1,), "2": (-2, -1), "n": None}[suffix]
        # Only along several axes does -1 stand for the array's own length.
        is_refused = not suffix and lens == (-1,)
        own, self._axes = resolved(self._name, self._shape, lens, axes)
        if is_halved and lens is None and own:
            # Along several axes, SciPy takes one point for the spectrum of one.
            own[-1] = 1 if suffix and own[-1] == 1 else 2 * (own[-1] - 1)
        if is_refused or any(not 1 <= n <= sys.maxsize for n in own):
            raise ValueError(f"{self._name}: the lengths are {lens or own}; expected 1 to 2^40")
        signal = list(self._shape)
        for n, axis in zip(own, self._axes, strict=True):
            signal[axis] = n
        resized = signal.copy()
        if is_halved and own:
            resized[self._axes[-1]] = own[-1] // 2 + 1
        self._resized = tuple(resized)
        return signal

    def __call__(self, x: Any, *, out: Array = None, workers: int | None = None) -> Array:
        """Transforms `x` into a new array, or into `out`, which may be `x`."""
        library, x = as_array(x)
        given = (x.shape, working_type(self._name, library.name_of(x.dtype)), library.gpu)
        if given != (planned := (self._shape, self._given, self._gpu)):
            raise ValueError(
                f"{self._name}: the shape, type and GPU of `x` are {given}; expected {planned}"
            )
        return self._run(library, x, out, workers)

    def _run(self, library: Library, x: Array, out: Array, workers: int | None) -> Array:
        context = (
            library.context if workers is None else library.with_threads(thread_count(workers))
        )
        if out is not None:
            out = library.writable(out)
        if self._transform is None:
            if out is None:
                return x
            if (out.shape, out.dtype) != (x.shape, x.dtype):
                raise ValueError(f"{self._name}: expected `out` to have the shape and type of `x`")
            out[...] = x
            return out
        if self._is_plain:
            own = library.cast(x, self._dtype)
            is_spare = own is not x and out is None and self._keeps_type
            return self._transform.run(context, own, own if is_spare else out)
        return self._run_with_copies(self._transform, library, context, x, out)

    def _run_with_copies(
        self, transform: Transform, library: Library, context: Context, x: Array, out: Array
    ) -> Array:
        own = x = x[self._part]
        if x.shape != self._resized:
            own = library.zeros(self._resized, self._dtype)
            own[self._part] = x
        own = library.cast(own, self._dtype, copy=bool(self._weighted[0]) and own is x)
        if self._is_hermitian and self._is_inverse:
            own = library.conjugate(own)
        for part in self._weighted[0]:
            own[part] *= self._weight
        is_spare = own is not x and out is None and self._keeps_type
        result = transform.run(context, own, own if is_spare else out)
        for part in self._weighted[1]:
            result[part] /= self._weight
        if self._is_hermitian and not self._is_inverse:
            library.conjugate(result, out=result)
        return result


_plans: dict[Any, Plan] = {}


def transform(
    name: str,
    x: Any,
    s: Any,
    axes: Any,
    norm: Norm,
    workers: int | None,
    plan: None,
    out: Array,
    type: int = 2,
    orthogonalize: bool | None = None,
) -> Array:
    """Runs a function of `warpmath.fft` with a plan from the cache."""
    global _plans
    if plan is not None:
        raise NotImplementedError(f"{name} takes no precomputed plan; call the plan itself")
    library, x = as_array(x)
    if name[-1] != "t":
        s, axes = integers(name, "s", s), integers(name, "axes", axes)
    else:
        s, axes = None if s is None else operator.index(s), operator.index(axes)
    key = (name, x.shape, x.dtype, library.gpu, s, axes, norm, type, orthogonalize)
    if (own := _plans.get(key)) is None:
        # SciPy's functions for two axes take all of them if `axes` is None.
        general = name if axes is not None else name[:-1] + "n"
        own = Plan(general, x, s, axes, norm, type=type, orthogonalize=orthogonalize)
        # A new dictionary needs no lock, which a fork could leave held.
        kept = list(_plans.items())[1 - _MAX_PLANS :]
        while sum(old._total_len for _, old in kept) > _MAX_TOTAL_LEN:
            del kept[0]
        _plans = dict(kept) | {key: own}
    return own._run(library, x, out, workers)
