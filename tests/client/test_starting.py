"""What the command loads before it works, and its completion in a real shell."""

import os
import subprocess
import sys

import pytest
import typer

from docs.generate import all_commands
from flawboard.cli import app
from tests.client.in_process import run
from tests.services import free_port, program
from tests.sites import FLAWBOARD

SLOW = {"django", "flawboard_site", "flawboard_workers", "msgspec", "numpy", "pydantic", "yaml"}
LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from flawboard.cli import main
main()
"""


def loaded_by(*arguments):
    env = os.environ | {"FLAWBOARD_URL": f"http://127.0.0.1:{free_port()}"}
    done = subprocess.run([sys.executable, "-c", LIST_MODULES, *arguments], env=env, capture_output=True, text=True)
    return set(done.stderr.splitlines()[-1].split())


def test_help_and_submit_load_no_slow_library():
    assert loaded_by("--help") & {*SLOW, "httpx", "rich"} == set()
    assert loaded_by("submit", "cloth/boxes", __file__, "--method", "Net", "--wait") & {*SLOW, "httpx"} == {"httpx"}


def test_each_help_is_what_typer_alone_would_print(capsys):
    paths = {tuple(path.split()[1:end]) for path in all_commands() for end in (1, 2, 3)}
    whole = typer.main.get_command(app)
    for path in paths:
        whole([*path, "--help"], prog_name="flawboard", standalone_mode=False)
        printed = run(*path, "--help").stdout
        assert (printed, "--help " in printed) == (capsys.readouterr().out, True)


def test_mistakes_on_the_command_line_are_named():
    assert "Did you mean 'submit'" in run("sumbit", status=2).stderr
    assert "Missing argument" in run("submit", "cloth", status=2).stderr
    assert "--parameters" in run("submit", "cloth", "file", "--parameters", "many", status=2).stderr


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("flawboard subm", ["submissions", "submit"]),
        ("flawboard dataset im", ["import"]),
        ("flawboard submit cloth file --pra", ["--practice"]),
        ("flawboard dataset import --keep-n", ["--keep-names"]),
        ("flawboard score --task m", ["mask"]),
    ],
)
def test_completion_offers_commands_options_and_tasks(line, expected):
    env = {"_FLAWBOARD_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert sorted(run(env=env).stdout.split()) == expected


def test_completion_installs_itself_in_bash_and_answers_there(tmp_path):
    script = f"""
        {FLAWBOARD} --install-completion >&2
        source ~/.bashrc
        COMP_WORDS=(flawboard leaderb) COMP_CWORD=1
        _flawboard_completion {FLAWBOARD}
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run([program("bash"), "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout == "leaderboard\n", done.stderr
