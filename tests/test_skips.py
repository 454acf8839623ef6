"""The hooks in conftest.py that keep a test from being skipped unseen."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest

@pytest.mark.cuda
def test_on_a_gpu(): ...

@pytest.mark.skip(reason="needs Chromium or Chrome on the PATH")
def test_in_a_browser(): ...

@pytest.mark.skip(reason="this CPU has no bf16")
def test_in_bf16(): ...
"""


@pytest.mark.parametrize(
    ("ci", "summary"),
    [("", "2 skipped, 1 deselected"), ("true", "1 skipped, 1 deselected, 1 error")],
)
def test_gpu_tests_are_deselected_and_ci_must_have_a_browser(tmp_path, ci, summary):
    (tmp_path / "test_three.py").write_text(TESTS)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = cuda")
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    settings = {"CI": ci, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "conftest"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
