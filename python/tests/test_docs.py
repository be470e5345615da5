"""The examples of the manual and of the docstrings, and the benchmark's command."""

import doctest
import re
from pathlib import Path

import pytest

import warpmath
from warpmath import bench


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {})


@pytest.mark.parametrize("module", [warpmath.fft._plan, warpmath.random])
def test_the_docstrings_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_benchmark_checks_each_routine(capsys, monkeypatch):
    monkeypatch.setattr(bench, "_ROUND_SECONDS", 1e-4)
    routines = bench._TRANSFORMS + bench._MATRICES
    bench.main([f"{routine}:5x4x4" for routine in routines] + ["--threads", "2"])
    rows = capsys.readouterr().out.splitlines()[1:-1]
    assert len(rows) == len(routines) and all(float(row.split()[-1]) < 1e-13 for row in rows)
    with pytest.raises(SystemExit):
        bench.main(["eigh:3x4"])
