"""The public tests of `scipy.fft`, from SciPy's installed wheel."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import warpmath


def test_scipys_tests_pass_on_our_backend(tmp_path):
    counts, here = tmp_path / "counts.json", Path(__file__).parent
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull]
    command += ["-p", "scipy_backend", "--pyargs", "scipy.fft.tests"]
    path = os.pathsep.join([str(here), *sys.path])
    environment = os.environ | {"COUNTS": str(counts), "PYTHONPATH": path}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
    served, passed_back = json.loads(counts.read_text()).values()
    print(
        run.stdout.splitlines()[-1], f"\n{sum(served.values())} served; passed back {passed_back}"
    )

    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > 3000
    assert set(served) == set(warpmath.fft.__all__) - {"Plan"}
    assert sum(served.values()) > 10_000
    assert set(passed_back) == {"long double", "fht", "ifht"}
