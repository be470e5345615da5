"""Times a routine on a shape of your own, beside SciPy, CuPy or PyTorch, and checks its result."""

import argparse
import functools
import importlib
import math
import os
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import warpmath

_TRANSFORMS = ("fft", "rfft", "dct", "fftn", "rfftn", "dctn")
_MATRICES = ("matmul", "solve", "inv", "det", "cholesky", "eigh", "eig", "svd")
_ROUNDS = 7
_ROUND_SECONDS = 0.03

# The transforms of the benchmarks' targets on the CPU, and the eigenproblems of principal stresses.
_BUILT_IN = """
    fft:256 fft:1000 fft:1001 fft:1009 fft:1024 fft:2187 fft:4096 fft:16384 fft:65536 fft:65537
    fft:1048576 fft:4194304 fft:4096:float32 rfft:512:float32 rfft:4096 dct:4096 fft:64x256
    fft:16384x64 fft:1024x1024 fftn:128x128 fftn:1024x1024 fftn:128x128x128 rfftn:256x256
    rfftn:128x128x128 eigh:100000x3x3
""".split()


def _case(text: str) -> tuple[str, tuple[int, ...], str]:
    routine, shape, dtype = f"{text}:float64".split(":")[:3]
    lens = tuple(map(int, shape.split("x")))
    is_square = len(lens) > 1 and lens[-1] == lens[-2]
    is_known = routine in _TRANSFORMS or (routine in _MATRICES and (is_square or routine == "svd"))
    if not is_known or min(lens) < 1 or dtype not in ("float32", "float64"):
        raise ValueError(text)
    return routine, lens, dtype


def _operands(routine: str, shape: tuple[int, ...], dtype: str) -> list[Any]:
    random = np.random.default_rng(0)
    x, y = random.standard_normal((2, *shape)).astype(dtype)
    if routine in ("fft", "fftn"):
        return [x + 1j * y]
    if routine in ("solve", "inv", "det", "cholesky", "eigh"):
        x = (x @ x.mT / shape[-1] + np.eye(shape[-1], dtype=dtype)) / 2
    return [x, y] if routine in ("matmul", "solve") else [x]


def _peer(library: str, routine: str, threads: int) -> Callable[..., Any]:
    if routine in _TRANSFORMS:
        module = {"scipy": "scipy.fft", "cupy": "cupyx.scipy.fft", "torch": "torch.fft"}[library]
    else:
        module = f"{'numpy' if library == 'scipy' else library}.linalg"
    function: Callable[..., Any] = getattr(importlib.import_module(module), routine)
    return functools.partial(function, workers=threads) if module == "scipy.fft" else function


def _error(routine: str, ours: Any, theirs: Any, on_host: Callable[[Any], Any]) -> float:
    """The relative difference. Vectors are not unique, so of a decomposition it is the values'."""
    if routine in ("eigh", "eig", "svd"):
        ours, theirs = (result[routine == "svd"] for result in (ours, theirs))
    ours, theirs = on_host(ours), on_host(theirs)
    if routine == "eig":
        ours, theirs = np.sort(abs(ours)), np.sort(abs(theirs))
    return float(np.max(abs(ours - theirs)) / np.max(abs(theirs)))


def _seconds(calls: Sequence[Callable[[], Any]], wait: Callable[[], Any]) -> list[float]:
    """The median time of each call. They take turns, so that a slow spell hits them all."""

    def timed(call: Callable[[], Any], count: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        return (time.perf_counter() - start) / count

    counts = [math.ceil(_ROUND_SECONDS / timed(call, 2)) for call in calls]
    rounds = [list(map(timed, calls, counts)) for _ in range(_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _place(library: str, threads: int) -> tuple[Any, Any, Any]:
    """The functions that upload an array, download one, and wait for the device."""
    if library == "cupy":
        cupy = importlib.import_module("cupy")
        return cupy.asarray, cupy.asnumpy, cupy.cuda.Device().synchronize
    if library == "torch":
        torch = importlib.import_module("torch")
        torch.set_num_threads(threads)
        has_gpu = torch.cuda.is_available()
        upload = functools.partial(torch.as_tensor, device="cuda" if has_gpu else "cpu")
        return upload, lambda x: x.cpu().numpy(), torch.cuda.synchronize if has_gpu else int
    return np.asarray, np.asarray, lambda: None


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m warpmath.bench", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        type=_case,
        metavar="ROUTINE:SHAPE[:float32]",
        help=f"such as fft:100x4096, with one of {', '.join(_TRANSFORMS + _MATRICES)} "
        "(default: the built-in cases)",
    )
    parser.add_argument("--peer", choices=("scipy", "cupy", "torch"), default="scipy")
    parser.add_argument(
        "--threads",
        type=int,
        default=os.cpu_count() or 1,
        help="on the CPU; NumPy's linear algebra follows OPENBLAS_NUM_THREADS (default: all)",
    )
    options = parser.parse_args(arguments)
    try:
        warpmath.set_threads(options.threads)
        upload, on_host, wait = _place(options.peer, options.threads)
    except (ImportError, ValueError) as cause:
        parser.error(str(cause))

    print(f"{'case':32} {'warpmath':>12} {options.peer:>12} {'ratio':>7} {'difference':>11}")
    ratios = []
    for routine, shape, dtype in options.cases or map(_case, _BUILT_IN):
        name = f"{routine}:{'x'.join(map(str, shape))}:{dtype}"
        try:
            peer = _peer(options.peer, routine, options.threads)
        except (AttributeError, ImportError) as cause:
            print(f"{name:32} has no peer: {cause}")
            continue
        own = getattr(warpmath.fft if routine in _TRANSFORMS else warpmath.linalg, routine)
        operands = list(map(upload, _operands(routine, shape, dtype)))
        extra = {"full_matrices": False} if routine == "svd" else {}
        calls = [functools.partial(function, *operands, **extra) for function in (own, peer)]
        error = _error(routine, calls[0](), calls[1](), on_host)
        ours, theirs = _seconds(calls, wait)
        print(
            f"{name:32} {ours * 1e6:9.1f} µs {theirs * 1e6:9.1f} µs {theirs / ours:7.2f} {error:11.0e}"
        )
        if routine in _TRANSFORMS:
            ratios.append(theirs / ours)
    if len(ratios) > 1:
        print(
            f"The transforms' ratios have a geometric mean of {statistics.geometric_mean(ratios):.2f}."
        )


if __name__ == "__main__":
    main()
