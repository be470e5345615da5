"""Conversions between float16, bfloat16, float32 and float64, with a choice of rounding.

They round once, and give the same bits on every device. Only PyTorch has arrays of bfloat16.
"""

from typing import Any, Literal, NamedTuple

from . import _core
from ._libraries import Array, Library, as_array

__all__ = ["Loss", "convert", "loss"]

Rounding = Literal["nearest", "toward_zero", "up", "down", "stochastic"]


class Loss(NamedTuple):
    """What a conversion would lose. The errors are those of the values that do not overflow."""

    overflows: int
    underflows: int
    subnormals: int
    largest_error: float
    largest_relative_error: float


def _prepared(
    x: Any, dtype: Any, rounding: Rounding, seed: int | None, saturate: bool
) -> tuple[Library, Array, tuple[str, str, int, bool]]:
    if (rounding == "stochastic") != (seed is not None):
        raise ValueError(f"`seed` is {seed}; expected one exactly if the rounding is stochastic")
    library, x = as_array(x)
    given = library.name_of(x.dtype)
    is_whole = given.startswith(("int", "uint", "bool"))
    x = library.cast(x, "float64" if is_whole else given)
    if is_whole and (abs(x) >= 2.0**53).any():
        raise ValueError("`x` has an integer that would round twice; expected ones below 2^53")
    name = dtype if dtype == "bfloat16" else library.name_of(dtype)
    return library, x, (name, rounding, seed or 0, saturate)


def convert(
    x: Any,
    dtype: Any,
    *,
    rounding: Rounding = "nearest",
    seed: int | None = None,
    saturate: bool = False,
    out: Array = None,
) -> Array:
    """Converts `x` to `dtype`. With `saturate`, an overflow gives the largest finite value.

    A stochastic rounding is right on average. Give each call a new `seed`.
    """
    library, x, options = _prepared(x, dtype, rounding, seed, saturate)
    return _core.convert(library.context, x, options, library.writable(out))


def loss(x: Any, dtype: Any, *, rounding: Rounding = "nearest", seed: int | None = None) -> Loss:
    """Measures what `convert` would lose, and stores no result."""
    library, x, options = _prepared(x, dtype, rounding, seed, saturate=False)
    return Loss(*_core.loss(library.context, x, options))
