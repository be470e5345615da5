"""How the memory of the caller's arrays is borrowed."""

import array
import ctypes
import gc
import tracemalloc

import numpy as np
import pytest
import scipy.fft
from numpy.lib.stride_tricks import as_strided

from warpmath import fft, half, linalg, matmul, random


class Exported:
    """An array that shows only DLPack, and puts a part of its address into `byte_offset`."""

    def __init__(self, array, byte_offset=0):
        self.array, self.byte_offset = array, byte_offset

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
        pointer_of.argtypes, pointer_of.restype = (
            [ctypes.py_object, ctypes.c_char_p],
            ctypes.c_void_p,
        )
        # In a `DLManagedTensorVersioned`, the data are word 4 and their offset is word 9.
        words = (ctypes.c_uint64 * 10).from_address(pointer_of(capsule, b"dltensor_versioned"))
        words[4] -= self.byte_offset
        words[9] += self.byte_offset
        return capsule


def test_any_strides_give_the_right_elements(draw):
    x = draw((6, 8), np.complex128)
    record = np.zeros((6, 8), [("flag", "u1"), ("value", "c16")])
    padded = np.zeros((6, 8), [("other", "f8"), ("value", "c16")])
    record["value"] = padded["value"] = x
    views = [x[::-1, ::-2], x.T, np.broadcast_to(x[0], (3, 8)), record["value"], padded["value"]]
    for view in views + [memoryview(x.real.copy())]:
        np.testing.assert_allclose(fft.fft(view), scipy.fft.fft(np.array(view)), atol=1e-14)


def test_dlpack_may_have_negative_strides_and_an_offset(draw):
    x, memory = draw((6, 8), np.complex128), np.zeros((6, 16), complex)
    fft.fft(Exported(x[::-1], 48), out=Exported(memory[::-1, ::-2], 32))
    np.testing.assert_allclose(memory[:, ::-2], scipy.fft.fft(x), atol=1e-14)
    assert not memory[:, ::2].any()


def test_an_output_must_be_writable_and_distinct():
    x, frozen = np.ones(4), np.zeros(4)
    frozen.flags.writeable = False
    fills = [
        lambda out: fft.dct(x, out=out),
        lambda out: matmul(np.eye(4), x, out=out),
        lambda out: half.convert(x, "float64", out=out),
        lambda out: random.Generator(1).random(out=out),
    ]
    for fill in fills:
        for out in (frozen, Exported(frozen)):
            with pytest.raises(ValueError, match="read-only"):
                fill(out)
        with pytest.raises(ValueError, match="overlap"):
            fill(as_strided(np.zeros(4), (4,), (0,)))
    assert not frozen.any()


def test_a_strided_input_is_not_copied():
    x, out = np.ones((512, 1024), complex)[::-1, ::2], np.empty((512, 512), complex)
    fft.fft(x, out=out)
    tracemalloc.start()
    fft.fft(x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000


def test_a_result_keeps_its_memory():
    row = linalg.inv(4 * np.eye(300))[7]
    gc.collect()
    others = [linalg.inv(np.eye(300)) for _ in range(4)]
    row *= 4
    assert np.array_equal(row, others[0][7])


def test_a_result_that_is_too_large_is_a_memory_error():
    with pytest.raises(MemoryError):
        linalg.inv(np.broadcast_to(np.eye(2), (1 << 44, 2, 2)))


def test_a_buffer_can_be_an_output():
    out = array.array("d", [0, 0])
    matmul(np.eye(2), [3, 4], out=out)
    assert out.tolist() == [3, 4]


def test_a_tensor_without_memory_is_never_read():
    torch = pytest.importorskip("torch")
    x = torch.ones(8, requires_grad=True)
    (zeros,) = torch.autograd.grad(torch.sgn(x).sum(), x)
    assert fft.rfft(zeros[2:]).tolist() == [0] * 4
    with pytest.raises(TypeError, match="no memory"):
        fft.dct(x.detach(), out=zeros)
    for other in (torch.ones(8, device="meta"), torch.ones(8).to_sparse()):
        with pytest.raises(TypeError, match="no memory"):
            fft.rfft(other)
    with torch._subclasses.FakeTensorMode(), pytest.raises(TypeError, match="no memory"):
        fft.rfft(torch.ones(8))


def test_lazy_signs_are_applied_and_gradients_refused(draw):
    torch = pytest.importorskip("torch")
    x = draw((8,), np.complex128)
    got = fft.fft(torch.tensor(x).conj()).numpy()
    np.testing.assert_allclose(got, scipy.fft.fft(x.conj()), atol=1e-14)
    with pytest.raises(ValueError, match="gradient"):
        fft.fft(torch.ones(4, requires_grad=True))
    with pytest.raises(TypeError, match="NumPy"):
        matmul(torch.ones(2, 2), np.ones((2, 2)))
