"""Conversions, against NumPy's and PyTorch's."""

import numpy as np
import pytest

from warpmath import half


def test_each_rounding_picks_its_neighbour(place, draw):
    x = draw((1000,)) * 100
    nearest = x.astype("f2")
    down = np.where(nearest > x, np.nextafter(nearest, -np.inf), nearest)
    up = np.where(nearest < x, np.nextafter(nearest, np.inf), nearest)
    toward_zero = np.where(x < 0, up, down)
    for rounding, expected in dict(
        nearest=nearest, down=down, up=up, toward_zero=toward_zero
    ).items():
        place.check(half.convert(place.upload(x), "float16", rounding=rounding), expected, 0)


def test_stochastic_rounding_is_right_on_average():
    x = np.full(100_000, 1 + 2.0**-12)
    rounded = half.convert(x, np.float16, rounding="stochastic", seed=1)
    assert abs((rounded > 1).mean() - 0.25) < 0.005


def test_overflows_are_counted_and_can_saturate(place):
    x = place.upload(np.array([0.5, 3e-9, 70000, 1e-6], np.float32))
    assert half.loss(x, "float16")[:3] == (1, 1, 1)
    place.check(half.convert(x, "float16", saturate=True), np.array([0.5, 0, 65504, 1e-6], "f2"), 0)


def test_bfloat16_is_pytorchs():
    torch = pytest.importorskip("torch")
    x = torch.linspace(-1e6, 1e6, 1001)
    assert torch.equal(half.convert(x, torch.bfloat16), x.bfloat16())


def test_bad_options_are_refused():
    for options, words in [({"rounding": "odd"}, "rounding"), ({"rounding": "stochastic"}, "seed")]:
        with pytest.raises(ValueError, match=words):
            half.convert([1.0], "float16", **options)
    with pytest.raises(ValueError, match="twice"):
        half.convert([2**60 + 1], "float32", rounding="up")
    with pytest.raises(ValueError, match="dtype"):
        half.convert([1.0], int)
