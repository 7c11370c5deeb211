"""From a folder to a ranked submission, with real processes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from tests.datasets import results, save, write_coco
from tests.services import PATIENCE, program, until
from tests.sites import Site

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


def main_job(command, folder):
    documents = write_coco(folder / "cloth")
    with Site(folder, command, first_start=True) as site:
        site.run("host", "cloth", "--task", "box", "--name", "cloth", "--keep-names")
        file = save(folder / "predictions.json", results(documents["test"]))
        assert (
            json.loads(
                site.serve("--workers", 1)
                .run("submit", "cloth", file, "--wait", "--json", token=site.add_user("ada"))
                .stdout
            )["score"]
            == 1
        )
        assert [
            httpx.get(f"{site.url}/{page}").status_code
            for page in ("challenges/cloth/tracks/cloth/", "static/flawboard/site.css")
        ] == [200, 200]
        site.run("score", "cloth", file, "--task", "box", "--html", "report.html")


def test_a_wheel_installed_on_the_latest_python_outside_the_checkout_runs_the_main_job(tmp_path):
    subprocess.run([program("python3.15"), "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run(
        [
            *pip,
            "install",
            "--only-binary",
            ":all:",
            "--no-compile",
            "--constraint",
            ROOT / "constraints.txt",
            *tmp_path.glob("*.whl"),
        ],
        check=True,
    )
    main_job(str(tmp_path / "venv/bin/flawboard"), tmp_path)


@pytest.fixture(autouse=True)
def _no_project_on_the_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
