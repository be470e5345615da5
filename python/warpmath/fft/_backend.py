"""The shim between SciPy's protocol for backends and the functions of `warpmath.fft`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

_MAX_AXES = 8


def call(function: Callable[..., Any] | None, args: Any, kwargs: dict[str, Any]) -> Any:
    """Leaves to SciPy what we lack: `fht`, extended precision, and more than 8 axes."""
    x: Any = args[0] if args else kwargs.get("x")
    x = x if hasattr(x, "dtype") else np.asarray(x)
    if function is None or getattr(x.dtype, "char", "") in ("g", "G") or x.ndim > _MAX_AXES:
        return NotImplemented
    code = function.__code__
    arguments = dict(zip(code.co_varnames[: code.co_argcount], args, strict=False)) | kwargs
    if arguments.get("workers") is None:
        arguments["workers"] = sys.modules["scipy.fft"].get_workers()
    return function(**arguments | {"x": x})
