"""The meaning that SciPy gives to lengths, axes and `workers`."""

import functools
import operator
import os
from collections.abc import Iterable
from typing import Any

from numpy.exceptions import AxisError


def integers(routine: str, name: str, value: Any) -> tuple[int, ...] | None:
    if value is None:
        return None
    try:
        is_one = not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0
        return tuple(map(operator.index, (value,) if is_one else value))
    except TypeError:
        raise ValueError(f"{routine}: `{name}` is {value!r}; expected integers") from None


def resolved(
    routine: str, shape: tuple[int, ...], lens: tuple[int, ...] | None, axes: tuple[int, ...] | None
) -> tuple[list[int], list[int]]:
    """The length along each axis that is transformed, and those axes counted from the first."""
    rank = len(shape)
    if axes is None:
        axes = tuple(range(-(rank if lens is None else len(lens)), 0))
    if any(not -rank <= axis < rank for axis in axes):
        raise AxisError(f"{routine}: the axes are {axes}; expected axes of the shape {shape}")
    own = [axis % rank for axis in axes]
    if len(set(own)) < len(own):
        raise ValueError(f"{routine}: the axes are {axes}; expected each at most once")
    if lens is None:
        lens = (-1,) * len(own)
    if len(lens) != len(own):
        raise ValueError(f"{routine}: `s` is {lens}; expected a length for each axis of {axes}")
    return [shape[axis] if n == -1 else n for n, axis in zip(lens, own, strict=True)], own


@functools.lru_cache(maxsize=8)
def thread_count(workers: int) -> int:
    """A negative number counts back from all cores."""
    workers, cores = operator.index(workers), os.cpu_count() or 1
    if workers == 0:
        raise ValueError("workers must not be zero; expected a number of threads, or -1 for all")
    if workers < -cores:
        raise ValueError(f"workers value out of range: {workers}; expected -{cores} or more")
    return workers if workers > 0 else cores + 1 + workers
