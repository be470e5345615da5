"""The order of our work within a GPU's streams, and the life of its arrays."""

import gc
import time
import weakref

import numpy as np
import pytest
from conftest import library

from warpmath import fft, linalg, matmul, sparse

SPIN = """extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}"""
DELAY_CYCLES = 400_000_000


@pytest.fixture(params=["cupy", "torch"])
def gpu(request):
    """A library, an upload, a stream that does not follow the default one, and a long kernel."""
    xp = library(request.param, needs_gpu=True)
    if request.param == "torch":
        stream = xp.cuda.Stream()
        delay = lambda: xp.cuda._sleep(DELAY_CYCLES)  # noqa: E731
        return xp, lambda x: xp.tensor(x, device="cuda"), stream, stream.query, delay
    stream, spin = xp.cuda.Stream(non_blocking=True), xp.RawKernel(SPIN, "spin")
    delay = lambda: spin((1,), (1,), (np.int64(DELAY_CYCLES),))  # noqa: E731
    return xp, xp.asarray, stream, lambda: stream.done, delay


def test_work_runs_in_the_order_of_the_current_stream_and_does_not_wait(gpu, draw):
    xp, upload, stream, is_idle, delay = gpu
    with stream:
        x = upload(draw((256, 1024), np.complex128))
        expected = xp.fft.fft(2 * x) @ (2 * x).T + 1
        # The first round compiles the kernels.
        for _ in range(2):
            own = 1 * x
            stream.synchronize()
            delay()
            own *= 2
            got = matmul(fft.fft(own), own.T) + 1
            own *= 0
            was_queued = not is_idle()
            assert abs(got - expected).max() <= 1e-13 * abs(expected).max()
    assert was_queued


def test_an_array_lives_until_our_work_has_ended_and_no_longer(gpu, draw):
    xp, upload, stream, _, delay = gpu
    x = upload(draw((256, 1024), np.complex128))
    expected, address = (
        xp.fft.fft(x),
        lambda x: x.data.ptr if xp.__name__ == "cupy" else x.data_ptr(),
    )
    assert abs(fft.fft(x) - expected).max() < 1e-11
    with stream:
        delay()
        got, old = fft.fft(x), address(x)
    del x
    gc.collect()
    # The default stream would get the memory back at once, and overwrite it.
    assert all(address(other) != old for other in [0 * expected for _ in range(8)])
    stream.synchronize()
    assert abs(got - expected).max() < 1e-11
    result = weakref.ref(got)
    del got
    for _ in range(1000):
        if result() is None:
            break
        time.sleep(0.01)
    assert result() is None


def test_results_are_the_librarys_own(gpu, draw):
    xp, upload, stream, _, _ = gpu
    with stream:
        a = upload(draw((3, 4, 4)) + 5 * np.eye(4))
        for name in ("inv", "det", "eigvalsh"):
            got, expected = getattr(linalg, name)(a), getattr(xp.linalg, name)(a)
            assert abs(got - expected).max() <= 1e-14 * abs(expected).max()


def test_cupy_has_negative_strides_and_sparse_matrices_on_any_stream(draw):
    cupy = library("cupy", needs_gpu=True)
    x = cupy.asarray(draw((6, 15), np.complex128))[::-1, ::-1]
    assert abs(fft.fft(x) - cupy.fft.fft(x)).max() < 1e-14
    theirs = library("cupyx.scipy.sparse", needs_gpu=False).csr_matrix(x)
    ours = sparse.Matrix(theirs)
    with cupy.cuda.Stream(non_blocking=True):
        assert abs(ours @ x[0] - theirs @ x[0].copy()).max() < 1e-13
    with pytest.raises(ValueError, match="device"):
        ours @ np.ones(15)
    with pytest.raises(ValueError, match="GPU 0"):
        fft.fft(np.ones((6, 15)), out=x)
