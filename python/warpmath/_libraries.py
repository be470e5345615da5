"""What differs between NumPy, CuPy and PyTorch: making and converting arrays, and the stream."""

import functools
import operator
import os
import sys
from typing import Any

import numpy as np

from . import _nvrtc
from ._core import Context

Array = Any
"""An array of NumPy, CuPy or PyTorch."""

SCALARS = frozenset({"float32", "float64", "complex64", "complex128"})
_DTYPES = {name: np.dtype(name) for name in [*SCALARS, "float16", "int64"]}
# NumPy takes microseconds to find the name of a type.
_NAMES: dict[Any, str] = {
    key: name for name, dtype in _DTYPES.items() for key in (dtype, dtype.type, name)
}


class Library:
    """NumPy. Each subclass is another library, on one device and its current stream."""

    name = "NumPy"
    xp: Any = np
    gpu: int | None = None
    context = Context.cpu(None)

    def array(self, x: Any) -> Array:
        """Takes an array of this library, or a list or a number."""
        if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
            return np.from_dlpack(x)
        return np.asarray(x)

    def name_of(self, dtype: Any) -> str:
        return _NAMES.get(dtype) or np.dtype(dtype).name

    def cast(self, x: Array, dtype: str, copy: bool = False) -> Array:
        own = _DTYPES.get(dtype, dtype)
        return x if x.dtype is own and not copy else x.astype(own, copy=copy)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.xp.zeros(shape, _DTYPES[dtype])

    def conjugate(self, x: Array, out: Array = None) -> Array:
        return self.xp.conjugate(x, out=out)

    def on_host(self, x: Array) -> Any:
        return x

    def writable(self, out: Array) -> Array:
        """Checks what DLPack does not say of an output, and makes an array of a buffer."""
        if out is None or hasattr(out, "__dlpack__"):
            return out
        try:
            return np.asarray(memoryview(out))
        except TypeError:
            raise TypeError(f"`out` is a {type(out).__name__}; expected an array") from None

    def with_threads(self, count: int) -> Context:
        return _threads(count)


class _CuPy(Library):
    name = "CuPy"

    def __init__(self, gpu: int) -> None:
        _nvrtc.preload()
        self.xp, self.gpu = sys.modules["cupy"], gpu
        empty = functools.partial(_cupy_empty, gpu)
        self.context = Context.gpu(gpu, self.xp.cuda.get_current_stream(gpu).ptr, empty)

    def array(self, x: Any) -> Array:
        return x if isinstance(x, self.xp.ndarray) else self.xp.asarray(x)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return _cupy_empty(self.gpu, shape, dtype)

    def on_host(self, x: Array) -> Any:
        return x.get()

    def with_threads(self, count: int) -> Context:
        return self.context


def _cupy_empty(gpu: int | None, shape: tuple[int, ...], dtype: str) -> Array:
    cupy = sys.modules["cupy"]
    with cupy.cuda.Device(gpu):
        return cupy.empty(shape, dtype)


class _PyTorch(Library):
    name = "PyTorch"

    def __init__(self, device: Any) -> None:
        self.xp, self._device = sys.modules["torch"], device
        self._empty = functools.partial(_torch_empty, device)
        if device.type == "cuda":
            _nvrtc.preload()
            self.gpu, stream = device.index, self.xp.cuda.current_stream(device).cuda_stream
            self.context = Context.gpu(device.index, stream, self._empty)
        else:
            self.context = NUMPY.context.with_empty(self._empty)

    def array(self, x: Any) -> Array:
        if not isinstance(x, self.xp.Tensor):
            return self.xp.as_tensor(np.asarray(x), device=self._device)
        if x.requires_grad and self.xp.is_grad_enabled():
            raise ValueError("the tensor requires a gradient, which warpmath lacks; use detach()")
        x = x.detach().resolve_conj().resolve_neg()
        # Autograd gives some gradients of zero no memory.
        return _with_memory(x.clone() if x._is_zerotensor() else x)

    def name_of(self, dtype: Any) -> str:
        if isinstance(dtype, self.xp.dtype):
            return str(dtype).removeprefix("torch.")
        return super().name_of(dtype)

    def cast(self, x: Array, dtype: str, copy: bool = False) -> Array:
        own = getattr(self.xp, dtype)
        return x if x.dtype == own and not copy else x.to(own, copy=copy)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._empty(shape, dtype).zero_()

    def conjugate(self, x: Array, out: Array = None) -> Array:
        return self.xp.conj_physical(x, out=out)

    def on_host(self, x: Array) -> Any:
        return x.cpu().numpy()

    def writable(self, out: Array) -> Array:
        if isinstance(out, self.xp.Tensor):
            if out.requires_grad or out.is_conj() or out.is_neg():
                raise ValueError("`out` has a gradient or a lazy sign; expected a plain tensor")
            # Autograd may have saved its old values.
            self.xp.autograd.graph.increment_version(_with_memory(out))
        return out

    def with_threads(self, count: int) -> Context:
        return _threads(count).with_empty(self._empty) if self.gpu is None else self.context


def _with_memory(tensor: Array) -> Array:
    """DLPack exports an address even for a tensor that has no memory, such as a fake one."""
    try:
        storage = tensor.untyped_storage()
        has_memory = storage.device == tensor.device and storage.data_ptr() and storage.nbytes()
    except RuntimeError:
        has_memory = False
    if not has_memory and tensor.numel():
        raise TypeError("a tensor has no memory of its own; expected a plain dense one")
    return tensor


def _torch_empty(device: Any, shape: tuple[int, ...], dtype: str) -> Array:
    torch = sys.modules["torch"]
    return torch.empty(shape, dtype=getattr(torch, dtype), device=device)


NUMPY = Library()


def library_of(x: Any) -> Library:
    """Whatever is not of CuPy or PyTorch counts as NumPy's."""
    if (torch := sys.modules.get("torch")) and isinstance(x, torch.Tensor):
        return _PyTorch(x.device)
    if (cupy := sys.modules.get("cupy")) and isinstance(x, cupy.ndarray):
        return _CuPy(x.device.id)
    return NUMPY


def as_array(x: Any) -> tuple[Library, Array]:
    if type(x) is np.ndarray:
        return NUMPY, x
    library = library_of(x)
    return library, library.array(x)


def as_array_of(library: Library, routine: str, name: str, x: Any) -> Array:
    """Converts a list or a number, but refuses an array of another library."""
    if hasattr(x, "__dlpack__") and (own := library_of(x).name) != library.name:
        raise TypeError(f"{routine}: `{name}` is an array of {own}; expected {library.name}'s")
    return library.array(x)


def as_arrays(routine: str, a: Any, b: Any) -> tuple[Library, Array, Array]:
    if type(a) is np.ndarray and type(b) is np.ndarray:
        return NUMPY, a, b
    library = library_of(a if hasattr(a, "__dlpack__") else b)
    return library, library.array(a), as_array_of(library, routine, "b", b)


@functools.lru_cache(maxsize=256)
def working_type(routine: str, *names: str) -> str:
    """The one of `SCALARS` for operands of these types. Integers count as doubles, as in NumPy."""
    is_complex = is_double = False
    for name in names:
        if name in ("float16", "bfloat16", "float32", "complex32", "complex64"):
            pass
        elif name in SCALARS or name.startswith(("int", "uint", "bool", "object")):
            is_double = True
        else:
            raise TypeError(f"{routine}: an array has the type {name}; expected at most doubles")
        is_complex |= name.startswith("complex")
    return (("float32", "float64"), ("complex64", "complex128"))[is_complex][is_double]


@functools.lru_cache(maxsize=8)
def _threads(count: int) -> Context:
    return Context.cpu(count)


if hasattr(os, "register_at_fork"):
    # The threads have stayed in the parent, so a child that asks for some gets new ones.
    os.register_at_fork(after_in_child=_threads.cache_clear)


def set_threads(count: int | None) -> None:
    """Sets the most threads of a call on the CPU, for the whole process.

    `None` is the default: all cores, or `RAYON_NUM_THREADS` if that is set. The child of a `fork`
    has one thread until it calls this. A sparse operator keeps the threads that it was made with.
    """
    if count is not None and operator.index(count) < 1:
        raise ValueError(f"set_threads: `count` is {count}; expected 1 or more")
    NUMPY.context = Context.cpu(None) if count is None else _threads(count)
