"""Finds the NVRTC that pip has installed."""

import ctypes
import functools
import importlib.metadata
import re

_DISTRIBUTIONS = ("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12")
_LIBRARY = re.compile(r"libnvrtc(-builtins)?\.so[.\d]+|nvrtc(-builtins)?64_[\d_]+\.dll")


@functools.cache
def preload() -> None:
    """Opens its libraries, which a search by name then finds. The driver's version picks one."""
    for name in _DISTRIBUTIONS:
        for distribution in importlib.metadata.distributions(name=name):
            for file in distribution.files or ():
                if _LIBRARY.fullmatch(file.name):
                    ctypes.CDLL(str(file.locate()))
