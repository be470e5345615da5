"""Threads, signals and child processes."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, threading
import numpy as np, scipy.sparse
import warpmath
"""


def run(program):
    """A hang fails, and takes no other test with it."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            assert process.wait(300) == 0
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise


@pytest.mark.parametrize("solve", ["cg(a, b, rtol=0, maxiter=10**9)", "lobpcg(a, b[:, None])"])
def test_ctrl_c_stops_a_solve_that_has_released_the_gil(solve):
    # The solve would take hours, and the timer's thread can only run while it goes on.
    run(f"""
        n = 3_000_000
        a = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
        a, b = warpmath.sparse.Matrix(a), np.random.default_rng(1).random(n)
        # A process that was started in the background ignores the signal.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            warpmath.sparse.{solve}
            raise SystemExit("the solve has ended by itself")
        except KeyboardInterrupt:
            assert (a @ np.ones(n))[:2].tolist() == [1, 0]
    """)


def test_a_child_works_although_other_threads_were_in_calls():
    run("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x = np.random.default_rng(1).random((64, 32, 32))
        a = warpmath.sparse.Matrix(scipy.sparse.eye_array(300_000))
        generator = warpmath.random.Generator(1)
        def work():
            generator.normal(size=200_000)
            spectra = warpmath.fft.fft2(x), warpmath.fft.fft2(x, workers=2)
            return *spectra, warpmath.linalg.svdvals(x), a @ np.ones(300_000)
        expected, is_done = work(), False
        def keep_working():
            while not is_done:
                work()
        threads = [threading.Thread(target=keep_working, daemon=True) for _ in range(2)]
        [thread.start() for thread in threads]
        for turn in range(100):
            if (child := os.fork()) == 0:
                if turn % 2:
                    warpmath.set_threads(2)
                os._exit(not all(map(np.array_equal, work(), expected)))
            assert os.waitpid(child, 0)[1] == 0
        is_done = True
        [thread.join() for thread in threads]
    """)


def test_threads_that_share_a_generator_get_different_values():
    run("""
        from concurrent.futures import ThreadPoolExecutor
        generator = warpmath.random.Generator(1)
        parts = ThreadPoolExecutor(8).map(generator.random, [1000] * 64)
        expected = np.random.default_rng(1).random(64_000)
        assert np.array_equal(np.sort(np.concatenate(list(parts))), np.sort(expected))
    """)


def test_the_nvrtc_of_pip_is_found_by_name():
    pytest.importorskip("nvidia.cu13")
    run("""
        import ctypes
        warpmath._nvrtc.preload()
        ctypes.CDLL("libnvrtc.so.13", os.RTLD_NOLOAD)
    """)
