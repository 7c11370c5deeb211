"""The tutorial's own commands, pasted into one shell."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.services import PATIENCE, free_port, program

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def run_in_bash(script, folder):
    """Returns what it prints. It stops at the first command that fails."""
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(folder),
        "TMPDIR": str(folder),
    }
    output = folder / "output"
    with output.open("w") as sink:
        command = [program("bash"), "-e", "-o", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=folder, env=environment, stdout=sink, stderr=sink, start_new_session=True)
    try:
        assert shell.wait(PATIENCE) == 0, output.read_text()
    finally:
        with suppress(ProcessLookupError):  # A failure leaves the site running.
            os.killpg(shell.pid, signal.SIGTERM)
    return output.read_text()


def test_the_tutorial_leads_from_a_folder_to_a_published_board(tmp_path):
    program("curl")
    install, *steps = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    assert install == "make install && . .venv/bin/activate\n"  # The tests run in such an installation already.

    printed = run_in_bash("".join(steps).replace("8000", str(free_port())), tmp_path)

    rows = re.findall(r"^ *(\d) +(ada|bo) +([\d.]+)", printed, re.MULTILINE)
    assert [(rank, team) for rank, team, _ in rows] == [("1", "ada"), ("2", "bo")] * 2, printed
    assert all(float(score) > 0.7 for _, team, score in rows if team == "ada"), printed
    assert "Traceback" not in printed + next(tmp_path.glob("*/site.log")).read_text()
