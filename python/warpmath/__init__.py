"""FFTs, batched linear algebra, sparse solvers and random numbers, on CPUs and NVIDIA GPUs.

Each routine takes NumPy, CuPy or PyTorch arrays, and returns the same kind on the same device.
"""

from . import fft, half, linalg, random, sparse
from ._libraries import set_threads
from .linalg import matmul

__all__ = ["fft", "half", "linalg", "matmul", "random", "set_threads", "sparse"]
