"""The wheel that a site serves, unpacked beside only the libraries that it declares. tests/system installs it."""

import ast
import io
import json
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from flawboard_eval import __version__
from flawboard_site.client_wheel.building import client_wheel
from tests.datasets import save, write_coco

ROOT = Path(__file__).parents[2]
FULL = tomllib.loads((ROOT / "pyproject.toml").read_text())
LIGHT = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]
SCORING = LIGHT["optional-dependencies"]["scoring"]
PACKAGES = (ROOT / "client/flawboard", ROOT / "evaluation/flawboard_eval")
RECORD = f"flawboard_client-{__version__}.dist-info"
WHEEL = f"https://bench.example.org/client/flawboard_client-{__version__}-py3-none-any.whl"
COMMAND = "import flawboard_client; flawboard_client.main()"


def link_libraries(folder, requirements):
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            library = metadata.distribution(requirement.name)
            tops = {file.parts[0] for file in library.files} - {"..", "__pycache__"}
            new = [top for top in tops if not (folder / top).exists()]
            for top in new:
                (folder / top).symlink_to(library.locate_file(top))
            link_libraries(folder, (library.requires or ()) if new else ())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    zipfile.ZipFile(io.BytesIO(client_wheel())).extractall(folder)
    link_libraries(folder, LIGHT["dependencies"])
    return folder


@pytest.fixture
def python(installed, tmp_path):
    """Runs without the .pth file, as a notebook does that has just installed the client."""
    save(installed / RECORD / "direct_url.json", {"url": WHEEL, "archive_info": {}})

    def run(*arguments, status=0):
        env = {"PYTHONPATH": f"{installed}:{tmp_path / 'more'}"}
        command = [sys.executable, "-S", *map(str, arguments)]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_wheel_has_every_module_of_both_packages_and_no_path_of_the_full_install():
    wheel = zipfile.ZipFile(io.BytesIO(client_wheel()))
    for package in PACKAGES:
        for module in package.rglob("*.py"):
            assert wheel.read(f"flawboard_client/{module.relative_to(package.parent)}") == module.read_bytes()
    assert {name.partition("/")[0] for name in wheel.namelist()} == {
        *("flawboard.py", "flawboard_eval.py", "flawboard_client.pth", "flawboard_client", RECORD)
    }
    assert not [name for name in wheel.namelist() if "__pycache__" in name]


def test_the_client_declares_what_the_full_install_does_and_all_that_its_code_imports():
    requirements = [*LIGHT["dependencies"], *SCORING]
    assert set(requirements) <= set(FULL["project"]["dependencies"])
    for key in ("entry-points", "requires-python", "license"):
        assert LIGHT[key] == FULL["project"][key]
    imported = set()
    for module in (module for package in PACKAGES for module in package.rglob("*.py")):
        for node in ast.walk(ast.parse(module.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    foreign = {name for name in imported - sys.stdlib_module_names if not name.startswith("flawboard")}
    distributions = {"PIL": "pillow", "yaml": "pyyaml"}
    assert {distributions.get(name, name) for name in foreign} - {"django"} == {
        canonicalize_name(Requirement(line).name) for line in requirements
    }


def test_the_image_is_given_all_that_a_site_builds_the_wheel_from():
    admitted = re.findall(r"(?m)^!(\S+)", (ROOT / ".dockerignore").read_text())
    sources = FULL["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert [source for source in sources if not any(map(Path(source).is_relative_to, admitted))] == []


def test_it_starts_and_knows_the_tasks_and_the_import_options(python):
    assert python("-m", "flawboard", "--version").stdout == f"{__version__}\n"
    assert len(json.loads(python("-c", COMMAND, "tasks", "--json").stdout)) == 5
    assert "--keep-names" in python("-c", COMMAND, "dataset", "import", "--help").stdout
    assert python("-c", "import flawboard; flawboard.Client().close(); flawboard.Refused").stderr == ""


def test_without_the_extra_scoring_says_what_to_install(python):
    line = f"scoring extra. Install it with:\n    pip install 'flawboard-client[scoring] @ {WHEEL}'\n"
    assert (
        python("-c", COMMAND, "score", "a", "b", "--task", "box", status=1).stderr
        == f"This command needs the client's {line}"
    )
    assert python("-c", "import flawboard; flawboard.score", status=1).stderr.endswith(
        f"flawboard.score needs the client's {line}"
    )


@pytest.mark.parametrize(
    ("line", "subject"),
    [
        ("serve", "This command"),
        ("model try a b --task box", "This command"),
        ("score a b --task box --html report.html", "--html"),
    ],
)
def test_a_command_of_the_full_install_names_the_repository_that_the_client_came_from(python, installed, line, subject):
    origin = {"url": "https://example.org/flawboard", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    save(installed / RECORD / "direct_url.json", origin)
    said = python("-c", COMMAND, *line.split(), status=1).stderr
    assert said.startswith(f"{subject} needs the full install")
    assert said.endswith("    pip install git+https://example.org/flawboard@abc\n")


def test_the_extra_loads_the_scorer_and_the_audit_without_django(python, tmp_path):
    (tmp_path / "more").mkdir()
    link_libraries(tmp_path / "more", SCORING)
    write_coco(tmp_path / "cloth")
    code = f"import flawboard; flawboard.score; {COMMAND}"
    assert "layout_file" in json.loads(python("-c", code, "audit", "cloth", "--print-layout", "--json").stdout)


@pytest.mark.parametrize(("version", "is_mixed"), [("0.1.0", True), (__version__, False)])
def test_beside_a_full_install_that_one_runs_and_another_version_is_explained(python, tmp_path, version, is_mixed):
    save(tmp_path / "more/flawboard/__init__.py", "")
    save(tmp_path / "more/flawboard/cli.py", "def main(): print('The full install runs.')")
    save(tmp_path / f"more/flawboard-{version}.dist-info/METADATA", f"Name: flawboard\nVersion: {version}\n")
    done = python("-c", COMMAND)
    assert done.stdout == "The full install runs.\n"
    mixed = f"the full install 0.1.0, which is the one that runs, and the light client {__version__}."
    assert (mixed in done.stderr, bool(done.stderr)) == (is_mixed, is_mixed)


def test_the_full_install_notices_a_client_of_another_version_and_lists_each_task_once(python, tmp_path):
    record = tmp_path / "more/flawboard-9.0.dist-info"
    save(record / "METADATA", "Name: flawboard\nVersion: 9.0\n")
    save(record / "entry_points.txt", f"[flawboard.tasks]\nbox = {LIGHT['entry-points']['flawboard.tasks']['box']}\n")
    for package in PACKAGES:
        (tmp_path / "more" / package.name).symlink_to(package)
    done = python("-c", "from flawboard.cli import main; main()", "tasks", "--json")
    assert [task["name"] for task in json.loads(done.stdout)] == ["box"]
    assert done.stderr.count("Two versions of Flawboard are installed: the full install 9.0") == 1
