"""A plugin that runs SciPy's own tests on our backend, and counts who has served each call."""

import json
import multiprocessing
import os
from collections import Counter

import numpy as np
import scipy.fft

import warpmath

served, passed_back = Counter(), Counter()


class Counting:
    __ua_domain__ = warpmath.fft.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        name = method.__name__
        result = warpmath.fft.__ua_function__(method, args, kwargs)
        if result is not NotImplemented:
            served[name] += 1
            return result
        is_long = np.asarray(args[0]).dtype.char in "gG"
        passed_back["long double" if is_long else name] += 1
        with scipy.fft.set_backend("scipy", only=True):
            return method(*args, **kwargs)


def pytest_collection_finish():
    # SciPy compares a child's bits with its parent's, and only a forked one inherits the backend.
    multiprocessing.set_start_method("fork", force=True)
    scipy.fft.set_global_backend(Counting, only=True)


def pytest_sessionfinish():
    with open(os.environ["COUNTS"], "w") as file:
        json.dump({"served": served, "passed_back": passed_back}, file)
