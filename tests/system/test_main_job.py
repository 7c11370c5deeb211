"""From a folder to a ranked submission, with real processes."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from flawboard_eval import __version__
from flawboard_eval.versions import wheel_path
from tests.datasets import results, save, write_coco
from tests.services import PATIENCE, program, until
from tests.sites import Site, run

ROOT = Path(__file__).parents[2]


def curl(site, token, path, *options):
    command = [
        program("curl"),
        "-sS",
        "--fail-with-body",
        "-H",
        f"Authorization: Bearer {token}",
        *options,
        f"{site.url}/api/v1/{path}",
    ]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def keyed_to_download(truth, originals, downloaded):
    """The labels under the downloaded names, which the same pixels give away to whoever has the originals."""
    from PIL import Image

    names = {Image.open(path).tobytes(): path.name for path in downloaded.glob("*.jpg")}
    renamed = {image["id"]: names[Image.open(originals / image["file_name"]).tobytes()] for image in truth["images"]}
    return [
        {
            "image_id": int(renamed[annotation["image_id"]][:-4]),
            "category_id": annotation["category_id"],
            "segmentation": annotation["segmentation"],
            "score": 1,
        }
        for annotation in truth["annotations"]
    ]


@pytest.mark.slow
def test_wagon_annotations_rank_first_with_1_through_curl_and_the_command_line(tmp_path, real_data):
    labels = real_data / "wagon-coco/test/_annotations.coco.json"
    with Site(tmp_path) as site:
        site.run("host", real_data / "wagon-coco", "--task", "mask", "--name", "wagons", "--keep-names")
        site.serve()
        site.run("host", real_data / "wagon-coco", "--task", "mask", "--name", "shuffled")
        first, second = site.add_user("first"), site.add_user("second")
        site.run("download", "shuffled", "copy", token=first)
        assert sorted(path.name for path in (tmp_path / "copy/test").glob("*.jpg")) == sorted(
            f"{id}.jpg" for id in range(1001, 1011)
        )
        keyed = save(
            tmp_path / "keyed.json",
            keyed_to_download(json.loads(labels.read_text()), labels.parent, tmp_path / "copy/test"),
        )
        for slug, file in (("wagons", labels), ("shuffled", keyed)):
            sent = curl(site, first, f"challenges/{slug}/tracks/{slug}/submissions/", "-F", f"file=@{file}")
            until(lambda: not curl(site, first, f"submissions/{sent['id']}/")["pending"])  # noqa: B023
            assert [curl(site, first, f"submissions/{sent['id']}/")[key] for key in ("score", "rank")] == [1, 1]
            assert json.loads(site.run("submit", slug, file, "--wait", "--json", token=second).stdout)["score"] == 1
            board = json.loads(site.run("leaderboard", slug, "--json").stdout)
            assert [
                (row["rank"], row["team"], row["score"], row["baseline"], row["tied_with_leader"]) for row in board
            ] == [(1, "first", 1, False, True), (2, "second", 1, False, True)]
        assert "is not an image" in site.run("submit", "shuffled", labels, "--wait", token=second, status=1).stderr
        assert (
            site.run("leaderboard", "shuffled", "--json").stdout
            == json.dumps(site.client().leaderboard("shuffled"), indent=2) + "\n"
        )
        everything = psutil.Process(site.server.pid).children(recursive=True)
        assert len(everything) >= 6
        os.killpg(site.server.pid, signal.SIGINT)  # As Ctrl-C does.
        assert site.server.wait(PATIENCE) == 0
        assert [
            process for process in psutil.wait_procs(everything, 10)[1] if process.status() != psutil.STATUS_ZOMBIE
        ] == []
        assert "Traceback" not in site.log


class Environment:
    """A fresh one, with nothing in it but what is installed here."""

    def __init__(self, folder, python):
        self.folder = folder
        self.command = str(folder / "bin/flawboard")
        subprocess.run([program(f"python{python}"), "-m", "venv", "--without-pip", folder], check=True)

    def pip(self, *arguments):
        pip = [sys.executable, "-m", "pip", "--python", self.folder, "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, *arguments], check=True)

    def install(self, *arguments):
        self.pip("install", "--only-binary", ":all:", "--constraint", ROOT / "constraints.txt", *arguments)

    def run(self, *arguments, **options):
        return run(*arguments, command=self.command, **options)

    def python(self, *arguments, **options):
        return run(*arguments, command=self.folder / "bin/python", cwd=self.folder, **options)

    def megabytes(self):
        """On the disk, as `du -m` counts."""
        return sum(path.lstat().st_blocks for path in self.folder.rglob("*")) * 512 / 2**20


@contextmanager
def main_job(command, folder):
    """Yields the site, which goes on running."""
    documents = write_coco(folder / "cloth")
    with Site(folder, command, first_start=True) as site:
        site.run("host", "cloth", "--task", "box", "--name", "cloth", "--keep-names")
        file = save(folder / "predictions.json", results(documents["test"]))
        site.serve("--workers", 1)
        site.token = site.add_user("ada")
        assert json.loads(site.run("submit", "cloth", file, "--wait", "--json", token=site.token).stdout)["score"] == 1
        assert [
            httpx.get(f"{site.url}/{page}").status_code
            for page in ("challenges/cloth/tracks/cloth/", "static/flawboard/site.css")
        ] == [200, 200]
        site.run("score", "cloth", file, "--task", "box", "--html", "report.html")
        yield site


def submit_with_the_light_client(light, site):
    assert light.megabytes() < 40
    options = {"env": site.env | {"FLAWBOARD_TOKEN": site.token}, "cwd": site.folder}
    light.run("download", "cloth", light.folder / "data", **options)
    for entry in ("predictions.json", light.folder / "data/sample-submission.json"):
        done = light.run("submit", "cloth", entry, "--wait", "--json", **options)
        assert (json.loads(done.stdout)["status"], done.stderr) == ("scored", "")
    board = json.loads(light.run("leaderboard", "cloth", "--json", **options).stdout)
    assert [(row["rank"], row["team"], row["score"]) for row in board] == [(1, "ada", 1)]


def test_a_wheel_installed_on_the_latest_python_runs_the_main_job_and_serves_a_light_client(tmp_path):
    full = Environment(tmp_path / "full", "3.15")
    full.pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    full.install("--no-compile", *tmp_path.glob("*.whl"))
    with main_job(full.command, tmp_path) as site:
        light = Environment(tmp_path / "light", "3.14")
        light.install("--compile", f"{site.url}/{wheel_path(__version__)}")
        submit_with_the_light_client(light, site)


@pytest.mark.slow
def test_from_git_the_client_submits_and_scores_and_outlives_the_full_install(tmp_path):
    """What is installed is the last commit."""
    repository = f"git+{ROOT.as_uri()}"
    client = f"{repository}#subdirectory=client"
    grown = Environment(tmp_path / "grown", "3.15")

    def install_what_it_asks_for(*command):
        words = shlex.split(grown.run(*command, status=1, cwd=grown.folder).stderr.splitlines()[-1])
        assert words[:2] == ["pip", "install"]
        grown.install("--no-compile", *words[2:])

    def answer(*line):
        return json.loads(grown.python("-m", "flawboard", *line, "--json").stdout)

    def reads_a_dataset():
        return "layout_file" in answer("audit", "cloth", "--print-layout")

    save(grown.folder / "found.json", results(write_coco(grown.folder / "cloth")["test"]))
    grown.install("--no-compile", client)
    install_what_it_asks_for("score", "cloth", "found.json", "--task", "box")
    assert answer("score", "cloth", "found.json", "--task", "box")["metrics"]["ap50"] == 1
    install_what_it_asks_for("serve")
    with main_job(grown.command, tmp_path) as site:
        light = Environment(tmp_path / "light", "3.15")
        light.install("--compile", client)
        submit_with_the_light_client(light, site)

    grown.pip("uninstall", "--yes", "flawboard-client")
    assert "The `flawboard` command is missing" in grown.python("-m", "flawboard", "--version", env={"PATH": ""}).stderr
    assert reads_a_dataset()
    grown.install("--no-compile", client)
    grown.install("--no-compile", "--force-reinstall", "--no-deps", repository)  # As an upgrade does.
    assert "Added bo" in site.run("user", "add", "bo").stdout
    grown.pip("uninstall", "--yes", "flawboard")
    assert reads_a_dataset()
    grown.install("--no-compile", "--force-reinstall", "--no-deps", client)
    assert "needs the full install" in grown.run("serve", status=1).stderr


@pytest.fixture(autouse=True)
def _no_project_on_the_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
