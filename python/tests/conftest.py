"""Runs a test on each array library and device that this machine has."""

import importlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pytest


@dataclass
class Place:
    name: str
    upload: Any
    download: Any

    def check(self, got, expected, tolerance=None):
        """`got` must be this place's array, with the type and nearly the values of `expected`."""
        expected, like = np.asarray(expected), self.upload(np.zeros(1))
        assert isinstance(got, (type(like), np.generic)) and got.device == like.device
        got = self.download(got)
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind in "iu":
            assert np.array_equal(got, expected)
        elif expected.size:
            tolerance = 64 * np.finfo(got.dtype).eps if tolerance is None else tolerance
            assert abs(got - expected).max() <= tolerance * abs(expected).max()


def library(name, needs_gpu):
    try:
        module = importlib.import_module(name)
    except ImportError:
        pytest.skip(f"needs {name}")
    if needs_gpu and not module.cuda.is_available():
        pytest.skip("needs a GPU")
    return module


@pytest.fixture(params=["numpy", "torch-cpu", "cupy", "torch-cuda"])
def place(request):
    name = request.param
    if name == "numpy":
        return Place(name, np.array, np.asarray)
    if name == "cupy":
        cupy = library("cupy", needs_gpu=True)
        return Place(name, cupy.asarray, cupy.asnumpy)
    torch = library("torch", needs_gpu=name == "torch-cuda")
    upload = partial(torch.tensor, device=name.removeprefix("torch-"))
    return Place(name, lambda x: upload(np.array(x)), lambda x: x.cpu().numpy())


@pytest.fixture
def draw():
    random = np.random.default_rng(1)

    def draw(shape, dtype=np.float64):
        parts = random.standard_normal((2, *shape))
        return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)

    return draw
