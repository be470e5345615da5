"""Fourier, cosine and sine transforms, with the signatures and the behaviour of `scipy.fft`.

Each function takes a NumPy, CuPy or PyTorch array, and returns a new one of the same kind on the
same device. They differ from SciPy's in these points:

- `out` takes an array for the result, which may be the input. `overwrite_x` has no effect.
- Without `workers`, they use the threads of `warpmath.set_threads`.
- There is no extended precision, and an array has at most 8 axes.

The module is also a backend for SciPy, as in `scipy.fft.set_backend(warpmath.fft)`.
"""

from collections.abc import Sequence
from typing import Any

from .._libraries import Array
from . import _backend
from ._plan import Norm, Plan, transform

__all__ = [
    "Plan",
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

_Integers = int | Sequence[int] | None

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return _backend.call(globals().get(method.__name__), args, kwargs)


def fft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The discrete Fourier transform, along one axis."""
    return transform("fft", x, n, axis, norm, workers, plan, out)


def fft2(
    x: Any,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The discrete Fourier transform, along two axes."""
    return transform("fft2", x, s, axes, norm, workers, plan, out)


def fftn(
    x: Any,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The discrete Fourier transform, along several axes, or all."""
    return transform("fftn", x, s, axes, norm, workers, plan, out)


def ifft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `fft`, along one axis."""
    return transform("ifft", x, n, axis, norm, workers, plan, out)


def ifft2(
    x: Any,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `fft2`, along two axes."""
    return transform("ifft2", x, s, axes, norm, workers, plan, out)


def ifftn(
    x: Any,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `fftn`, along several axes, or all."""
    return transform("ifftn", x, s, axes, norm, workers, plan, out)


def rfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The half spectrum of a real signal, along one axis."""
    return transform("rfft", x, n, axis, norm, workers, plan, out)


def rfft2(
    x: Any,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The half spectrum of a real signal, along two axes."""
    return transform("rfft2", x, s, axes, norm, workers, plan, out)


def rfftn(
    x: Any,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The half spectrum of a real signal, along several axes, or all."""
    return transform("rfftn", x, s, axes, norm, workers, plan, out)


def irfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `rfft`, along one axis. `n` is the real side's length."""
    return transform("irfft", x, n, axis, norm, workers, plan, out)


def irfft2(
    x: Any,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `rfft2`, along two axes."""
    return transform("irfft2", x, s, axes, norm, workers, plan, out)


def irfftn(
    x: Any,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `rfftn`, along several axes, or all."""
    return transform("irfftn", x, s, axes, norm, workers, plan, out)


def hfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The real spectrum of half a Hermitian signal, along one axis. `n` is the real side's length."""
    return transform("hfft", x, n, axis, norm, workers, plan, out)


def hfft2(
    x: Any,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The real spectrum of half a Hermitian signal, along two axes."""
    return transform("hfft2", x, s, axes, norm, workers, plan, out)


def hfftn(
    x: Any,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The real spectrum of half a Hermitian signal, along several axes, or all."""
    return transform("hfftn", x, s, axes, norm, workers, plan, out)


def ihfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `hfft`, along one axis."""
    return transform("ihfft", x, n, axis, norm, workers, plan, out)


def ihfft2(
    x: Any,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `hfft2`, along two axes."""
    return transform("ihfft2", x, s, axes, norm, workers, plan, out)


def ihfftn(
    x: Any,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Array = None,
) -> Array:
    """The inverse of `hfftn`, along several axes, or all."""
    return transform("ihfftn", x, s, axes, norm, workers, plan, out)


def dct(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The discrete cosine transform of `type` 1 to 4, along one axis."""
    return transform("dct", x, n, axis, norm, workers, None, out, type, orthogonalize)


def dctn(
    x: Any,
    type: int = 2,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The discrete cosine transform of `type` 1 to 4, along several axes, or all."""
    return transform("dctn", x, s, axes, norm, workers, None, out, type, orthogonalize)


def idct(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The inverse of `dct`, along one axis."""
    return transform("idct", x, n, axis, norm, workers, None, out, type, orthogonalize)


def idctn(
    x: Any,
    type: int = 2,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The inverse of `dctn`, along several axes, or all."""
    return transform("idctn", x, s, axes, norm, workers, None, out, type, orthogonalize)


def dst(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The discrete sine transform of `type` 1 to 4, along one axis."""
    return transform("dst", x, n, axis, norm, workers, None, out, type, orthogonalize)


def dstn(
    x: Any,
    type: int = 2,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The discrete sine transform of `type` 1 to 4, along several axes, or all."""
    return transform("dstn", x, s, axes, norm, workers, None, out, type, orthogonalize)


def idst(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The inverse of `dst`, along one axis."""
    return transform("idst", x, n, axis, norm, workers, None, out, type, orthogonalize)


def idstn(
    x: Any,
    type: int = 2,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Array = None,
) -> Array:
    """The inverse of `dstn`, along several axes, or all."""
    return transform("idstn", x, s, axes, norm, workers, None, out, type, orthogonalize)
