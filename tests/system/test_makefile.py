"""The Makefile's choice of Python, tried on a copy of it with stand-ins for the interpreters."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.services import program

ROOT = Path(__file__).parents[2]
STAND_IN = """#!/bin/sh
case "$*" in
    *print*) echo {version} ;;
    *sys.exit*) exit {too_old} ;;
    *venv*) rm -rf .venv; mkdir -p .venv/bin; ln -s "$0" .venv/bin/python
            printf '#!/bin/sh\\necho {version} >> installs\\n' > .venv/bin/pip; chmod +x .venv/bin/pip ;;
esac
"""


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for version in ("3.11", "3.14", "3.15"):
        (tmp_path / version).write_text(STAND_IN.format(version=version, too_old=int(version == "3.11")))
        (tmp_path / version).chmod(0o755)

    def run(target, version=None):
        command = [program("make"), target, *([f"PYTHON={tmp_path / version}"] if version else [])]
        return subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)

    return run


def test_a_venv_of_another_python_is_rebuilt_and_a_named_python_is_remembered(make, tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("has-base", "bin/pip", "left-over"):
        (tmp_path / ".venv" / name).touch()
    for version in ("3.15", "3.15", None, "3.14", None):
        assert make("install", version).returncode == 0
    assert (tmp_path / "installs").read_text().split() == ["3.15", "3.14"]
    assert not (tmp_path / ".venv/left-over").exists()


@pytest.mark.parametrize(("target", "version"), [("demo", "3.11"), ("baselines", "3.15"), ("bench", "3.15")])
def test_a_python_that_will_not_do_is_refused_before_anything_is_installed(make, tmp_path, target, version):
    done = make(target, version)
    assert (done.returncode, "needs Python 3.14" in done.stderr, (tmp_path / ".venv").exists()) == (2, True, False)
