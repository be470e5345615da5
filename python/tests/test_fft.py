"""The transforms, against SciPy's own code."""

import numpy as np
import pytest
import scipy.fft

import warpmath
from warpmath import fft

FOURIER = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
TRIG = ["dct", "idct", "dst", "idst"]


def input_type(name, real):
    is_real = name.startswith(("rfft", "ihfft")) or name.lstrip("i").startswith("d")
    return real if is_real else np.result_type(real, 1j)


@pytest.mark.parametrize("name", FOURIER + TRIG)
def test_each_transform_agrees_along_one_axis_and_several(place, draw, name):
    x = draw((6, 15), input_type(name, np.float64))
    for suffix, options in [
        ("", {}),
        ("", {"n": 8, "axis": 0, "norm": "forward"}),
        ("n", {"s": (12, 6), "axes": (1, 0), "norm": "ortho"}),
    ]:
        ours, theirs = (getattr(module, name + suffix) for module in (fft, scipy.fft))
        given = place.upload(x)
        place.check(ours(given, **options), theirs(x, **options))
        place.check(given, x, 0)


@pytest.mark.parametrize("name", [name + suffix for name in FOURIER for suffix in ("", "2", "n")])
def test_other_types_convert_as_in_scipy(draw, name):
    x = 8 * draw((3, 4, 5))
    for given in [x.astype(own) for own in ("f2", "f4", ">f8", "i1", "u8", "?")] + [x.tolist()]:
        ours, theirs = (getattr(module, name)(given) for module in (fft, scipy.fft))
        assert ours.dtype == theirs.dtype
        assert abs(ours - theirs).max() <= 8 * np.finfo(ours.dtype).eps * abs(theirs).max()


@pytest.mark.parametrize("name", TRIG)
@pytest.mark.parametrize("type", [1, 2, 3, 4])
def test_orthogonalize_is_apart_from_the_norm(draw, name, type):
    x = draw((5, 6), np.complex128)
    for norm, orthogonalize in [("ortho", False), ("backward", True), ("forward", True)]:
        options = {"type": type, "norm": norm, "orthogonalize": orthogonalize}
        # SciPy ignores `orthogonalize` for a complex array, so it gets the parts.
        real, imag = (getattr(scipy.fft, name + "n")(part, **options) for part in (x.real, x.imag))
        got = getattr(fft, name + "n")(x, **options)
        np.testing.assert_allclose(got, real + 1j * imag, rtol=0, atol=1e-13)


def test_lengths_follow_their_axes_and_only_those_are_scaled(place, draw):
    x, options = draw((3, 2)), {"s": (3, 2), "axes": (1, 0), "norm": "ortho"}
    got = fft.rfftn(place.upload(x), **options)
    assert tuple(got.shape) == (2, 3)
    place.check(got, scipy.fft.rfftn(x, **options))
    first_row = fft.fftn(place.upload(np.ones((16, 18))), axes=(0,), norm="ortho")[0]
    place.check(first_row, np.full(18, 4 + 0j))


def test_out_may_be_strided_or_overlap_the_input(place, draw):
    x = draw((6, 15), np.complex128)
    expected, data = scipy.fft.fft(x), place.upload(x)
    assert fft.fft(data, out=data) is data
    place.check(data, expected)
    data = place.upload(np.concatenate([x, x]))
    fft.fft(data[:6], out=data[1::2])
    place.check(data[1::2], expected)
    place.check(data[::2], np.concatenate([x, x])[::2], 0)


def test_a_plan_serves_its_own_shape_and_type(place, draw):
    x = draw((6, 15), np.float32)
    plan = fft.Plan("rfft", place.upload(x), 16, norm="ortho")
    out = place.upload(np.zeros((6, 9), np.complex64))
    assert plan(place.upload(x), out=out, workers=2) is out
    place.check(out, scipy.fft.rfft(x, 16, norm="ortho"))
    for other in (x[:5], x.astype(float)):
        with pytest.raises(ValueError, match="shape, type and GPU"):
            plan(place.upload(other))


def test_unusual_lengths_mean_what_they_do_in_scipy():
    x = np.array([[1.0], [3.0]])
    for name, options in [
        ("irfftn", {}),
        ("hfft2", {}),
        ("fft", {"n": np.array(4)}),
        ("fftn", {"axes": ()}),
    ]:
        ours, theirs = (getattr(module, name)(x, **options) for module in (fft, scipy.fft))
        assert np.array_equal(ours, theirs)


def test_an_empty_batch_is_fine(place):
    place.check(fft.rfft(place.upload(np.ones((0, 8)))), np.ones((0, 5), complex))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: fft.fft([]), ValueError, "lengths"),
        (lambda: fft.fft([1.0], n=-1), ValueError, "lengths"),
        (lambda: fft.fft([1.0], n=2.5), TypeError, "integer"),
        (lambda: fft.fft([1.0], axis=1), IndexError, "axes"),
        (lambda: fft.fft([1.0], n=1 << 50), ValueError, "fft"),
        (lambda: fft.fft([1.0], n=1 << 70), ValueError, "lengths"),
        (lambda: fft.fftn([[1.0]], axes=(0, -2)), ValueError, "at most once"),
        (lambda: fft.fft(np.ones((1,) * 9)), ValueError, "at most 8"),
        (lambda: fft.fft(np.ones(2, np.longdouble)), TypeError, "at most doubles"),
        (lambda: fft.fft(["a"]), TypeError, "type"),
        (lambda: fft.rfft([1j]), TypeError, "real"),
        (lambda: fft.dct([1.0], type=1), ValueError, "fft"),
        (lambda: fft.dct([1.0], type=5), ValueError, "1 to 4"),
        (lambda: fft.fft([1j], out=np.ones(1)), TypeError, "complex128"),
        (lambda: fft.fft([1j], out=np.ones(2, complex)), ValueError, "shape"),
        (lambda: fft.fft([1j], out=[0j]), TypeError, "expected an array"),
        (lambda: fft.fftn([1j], axes=(), out=np.ones(2, complex)), ValueError, "shape"),
        (lambda: warpmath.set_threads(0), ValueError, "1 or more"),
    ],
)
def test_bad_arguments_get_clear_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()
