"""An organizer's own task, installed from a package of its own, ranks entries on a real site."""

import shutil
import sys
from pathlib import Path

import httpx

from tests.datasets import save, write_coco
from tests.sites import Site, run

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "counting-task"
PEOPLE = """
from flawboard_site.accounts import services, tokens
from flawboard_site.challenges.models import Challenge
from flawboard_site.datasets.models import Image
for name in ("boss", "ada", "bob"):
    print(tokens.issue(user := services.add_user(name), "test")[1])
    if name == "boss":
        Challenge.objects.get().organizers.add(user)
for image in Image.objects.filter(split__name="test"):
    print(f"{image.name},{int(image.defective)}")
"""


def install_example(folder):
    """Builds the distribution and installs it apart, without a network."""
    source = shutil.copytree(EXAMPLE, folder / "source")
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--disable-pip-version-check")
    run("-m", "pip", "install", *offline, "--target", folder / "installed", source, command=sys.executable)
    return folder / "installed"


def test_a_task_from_another_package_ranks_entries_beside_one_that_is_broken(tmp_path):
    installed = install_example(tmp_path)
    save(installed / "acme-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    save(installed / "acme-1.dist-info/entry_points.txt", "[flawboard.tasks]\nbroken = no_such_module:TASK\n")
    write_coco(tmp_path / "cloth")  # A defective image has one defect.
    with Site(tmp_path / "site") as site:
        site.env["PYTHONPATH"] = str(installed)
        listed = site.run("tasks", status=1)
        assert ["counting", "Defect", "counting", "count_error"] in map(str.split, listed.stdout.splitlines())
        assert "“broken” of the package acme cannot be used: ModuleNotFoundError" in listed.stderr

        site.run("host", tmp_path / "cloth", "--task", "counting", "--name", "cloth")
        boss, ada, bob, *rows = site.python(PEOPLE).split()
        site.serve("--workers", 1)
        with httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {boss}"}, timeout=60) as organizer:
            track = organizer.patch("/api/v1/challenges/cloth/tracks/cloth/", json={"options": {"tolerance": 2}})
            assert track.json()["options"] == {"tolerance": 2}, track.text

            for token, surplus in ((ada, 2), (bob, 1)):
                counts = [f"{name},{int(count) + surplus}" for name, count in (row.split(",") for row in rows)]
                client = site.client(token)
                client.join("cloth")
                entry = client.submit(
                    "cloth", save(tmp_path / "counts.csv", "\n".join(["image,count", *counts])), wait=True
                )

            board = organizer.get("/api/v1/challenges/cloth/tracks/cloth/leaderboard/").json()["results"]
            assert [(row["rank"], row["team"], row["metrics"]) for row in board] == [
                (1, "bob", {"count_error": 1.0, "right_counts": 1.0}),
                (2, "ada", {"count_error": 2.0, "right_counts": 1.0}),
            ]
            report = organizer.get(f"/api/v1/submissions/{entry['id']}/report/").json()
            assert report["outcomes"]["missed"] == 0 < report["outcomes"]["false_alarm"]


def test_the_manual_shows_the_example_as_it_is():
    page = (ROOT / "docs/how-to/add-a-task.md").read_text()
    for path in ("pyproject.toml", "flawboard_counting/declaration.py", "flawboard_counting/scorer.py"):
        assert (EXAMPLE / path).read_text() in page
