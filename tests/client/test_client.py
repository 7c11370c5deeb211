"""A whole challenge through the client alone, and how the client bears a bad network."""

import io
import json
import socket
import subprocess
import sys
import zipfile

import httpx
import pytest
from django.utils import timezone

import flawboard
from flawboard import participant, transfers
from flawboard_site.jobs.models import Worker
from tests.client.in_process import CPU_QUEUES, URL, SiteTransport, run
from tests.datasets import results, save, write_coco
from tests.services import free_port

CUP = """
slug: cup
visibility: public
rules: Be fair.
tracks:
  - {slug: boxes, task: box, dataset: cloth, phases: PHASES}
  - {slug: parts, task: anomaly, dataset: cloth, phases: PHASES}
""".replace("PHASES", "[{slug: warm-up, split: val}, {slug: final, total_quota: 2, final_entries: 1, paused: true}]")


@pytest.fixture
def site(empty_site):
    site = empty_site
    site.documents = write_coco(site.folder / "cloth")
    site.boss = site.add_user("boss", "--organizer")
    site.run("host", "cloth", "--task", "box", "--name", "plain", "--keep-names")
    return site


def test_a_two_track_two_phase_challenge_from_creation_to_the_published_private_board(site, tmp_path):
    boss, (ada, bo, cy) = site.client(site.boss), (site.client(site.add_user(name)) for name in ("ada", "bo", "cy"))
    assert boss.import_dataset("cloth", site.folder / "cloth", keep_names=True, publish=True)["status"] == "published"
    boss.apply(CUP)
    with pytest.raises(flawboard.ApiError, match="rules"):
        ada.submit("cup/boxes", save(tmp_path / "nothing.json", []))
    for player in (ada, cy):
        player.join("cup", accept_rules=True)
    assert bo.join("cup", accept_rules=True, team=ada.name_team("cup", "Weavers")["invitation"])["team"] == "Weavers"
    assert ada.download("cup/parts", tmp_path / "data") == ["train", "val", "test"]
    assert len(list((tmp_path / "data/train").glob("*.png"))) == 2  # A one-class track trains on good images.

    def boxes(split, quality):
        return save(tmp_path / "boxes.json", results(site.documents[split], quality))

    def scores(split, sign):
        document = site.documents[split]
        bad = {label["image_id"] for label in document["annotations"]}
        return save(
            tmp_path / "scores.csv",
            "image,score\n"
            + "".join(f"{image['file_name']},{sign * (image['id'] in bad)}\n" for image in document["images"]),
        )

    assert [
        player.submit("cup/boxes", boxes("val", quality), wait=True)["rank"] for player, quality in ((bo, 0.2), (cy, 1))
    ] == [1, 1]
    assert ada.submit("cup/parts", scores("val", 1), wait=True)["score"] == 1
    assert ada.submit("cup/parts", tmp_path / "data/sample-submission.csv", check=True, wait=True)["status"] == "valid"
    boss.apply(boss.export("cup").replace("paused: true", "paused: false"))
    with pytest.raises(flawboard.Refused, match="is not an image of the `test` split"):
        ada.submit("cup/boxes", boxes("val", 1), wait=True)
    best, worst = (
        player.submit("cup/boxes", boxes("test", quality), wait=True, method="Net")
        for player, quality in ((ada, 1), (bo, 0))
    )
    with pytest.raises(flawboard.QuotaSpent):
        ada.submit("cup/boxes", boxes("test", 1))
    cy.submit("cup/boxes", boxes("test", 0.7), wait=True)
    for player, sign in ((ada, 1), (cy, -1)):
        player.submit("cup/parts", scores("test", sign), wait=True)
    bo.choose_final(worst["id"])
    assert (list(best["results"]), [row["team"] for row in cy.leaderboard("cup/boxes")]) == (
        ["public"],
        ["Weavers", "cy"],
    )
    with pytest.raises(flawboard.ApiError, match="not published"):
        cy.leaderboard("cup/boxes", part="private")
    for track in ("boxes", "parts"):
        boss.publish(f"cup/{track}", "final")
    assert [(row["team"], row["move"]) for row in site.client().leaderboard("cup/boxes", phase="final")] == [
        ("cy", 1),
        ("Weavers", -1),
    ]
    assert [(row["team"], row["score"]) for row in site.client().leaderboard("cup/parts", phase="final")] == [
        ("Weavers", 1),
        ("cy", 0),
    ]


class Flaky(SiteTransport):
    """Lets each request reach the site, and then loses the answers that it is told to."""

    def __init__(self, loses):
        super().__init__()
        self.loses = loses
        self.sent = []

    def handle_request(self, request):
        response = super().handle_request(request)
        self.sent.append(request)
        if self.loses(self.sent):
            response.close()
            raise httpx.ReadError("The connection was cut.")
        return response


def through(client, transport):
    client._http = httpx.Client(base_url=client._http.base_url, headers=client._http.headers, mounts={URL: transport})
    return client


def test_a_submission_whose_answer_is_lost_is_retried_and_counts_once(site, tmp_path):
    client = through(site.client(site.add_user("retries")), Flaky(lambda sent: len(sent) in (2, 3)))
    assert client.submit("plain", save(tmp_path / "a.json", results(site.documents["test"])), wait=True)["score"] == 1
    assert (len(client.submissions("plain")), client.submissions("plain", latest=0)) == (1, [])


def test_a_large_upload_that_is_cut_goes_on_where_it_stopped(site, tmp_path, monkeypatch):
    monkeypatch.setattr(participant, "RESUMABLE_FROM", 1000)
    monkeypatch.setattr(transfers, "CHUNK_BYTES", 500)
    token, file = site.add_user("resumes"), save(tmp_path / "a.json", results(site.documents["test"]))
    with pytest.raises(flawboard.Unreachable):
        through(site.client(token, patience=0.2), Flaky(lambda sent: len(sent) > 4)).submit("plain", file)
    assert (
        through(site.client(token), steady := Flaky(lambda sent: False)).submit("plain", file, wait=True)["score"] == 1
    )
    assert next(request.url.params["offset"] for request in steady.sent if request.method == "PUT") == "1500"


@pytest.mark.parametrize("start", ["right", "wrong", "too long"])
def test_a_download_resumes_and_is_checked(site, tmp_path, start):
    for _ in range(2):  # The first request has the archive made.
        whole = site.client().send("GET", "datasets/plain/versions/1/splits/val/download/").content
    save(tmp_path / ".val.zip.part", {"right": whole[:5000], "wrong": bytes(5000), "too long": whole * 2}[start])
    through(site.client(), steady := Flaky(lambda sent: False)).download("plain", tmp_path, splits=["val"])
    assert len(list((tmp_path / "val").glob("*.png"))) == 6
    assert len([request for request in steady.sent if "download" in request.url.path]) == (1 if start == "right" else 2)


def test_the_command_line_tells_a_refusal_from_a_spent_quota_and_from_a_network_failure(site, tmp_path, monkeypatch):
    site.run("host", "--dataset", "plain", "--task", "mask", "--name", "tight", "--daily-quota", 1)
    good, token = save(tmp_path / "a.json", results(site.documents["test"])), site.add_user("script")
    monkeypatch.setattr("getpass.getpass", lambda prompt: token)
    site.run("login", URL, "--paste")
    assert "not valid JSON" in site.run("submit", "tight", save(tmp_path / "b.json", "[{"), "--wait", status=1).stderr
    submission = json.loads(site.run("submit", "tight", good, "--json", "--setting", "size=512").stdout)
    assert json.loads(site.run("wait", submission["id"], "--json").stdout)["settings"] == {"size": "512"}
    assert "midnight UTC" in site.run("submit", "tight", good, status=3).stderr
    assert (
        "does not answer"
        in run("submit", "tight", good, env={"FLAWBOARD_URL": f"127.0.0.1:{free_port()}"}, status=4).stderr
    )
    assert "does not exist" in site.run("submit", "tight", "missing.json", status=1).stderr
    assert json.loads(
        site.run("api", "POST", f"submissions/{submission['id']}/verify/", "verified=true", token=site.boss).stdout
    )["verified"]
    assert "verified" in site.run("leaderboard", "tight").stdout


def test_a_baseline_from_the_command_line(site):
    assert "is scored" in site.run("baseline", "run", "texture-adaptive", "plain", "--wait", token=site.boss).stdout
    assert [row["team"] for row in site.client().leaderboard("plain") if row["baseline"]] == [
        "Texture-adaptive detector"
    ]


def test_a_run_that_waits_for_a_gpu_says_so_and_can_be_cancelled(site):
    Worker.objects.create(name="cpu", queues=dict.fromkeys(CPU_QUEUES, 1), ready=True, seen_at=timezone.now())
    waiting = site.run("baseline", "run", "texture-adaptive", "plain", "--gpu", token=site.boss).stdout
    assert "No GPU worker" in waiting
    assert "flawboard worker --gpu" in site.run("doctor", "--only", "workers", status=1).stdout
    number = waiting.split()[1]
    assert site.run("baseline", "cancel", "plain", number, token=site.boss).stdout == f"Run {number} is cancelled.\n"


def test_a_port_that_is_taken_is_a_clear_refusal(empty_site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try another --port" in empty_site.run("serve", "--port", taken.getsockname()[1], status=1).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["submit", "a", "b.json"]])
def test_help_and_submit_import_neither_django_nor_numba(arguments, tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "flawboard", *arguments],
        env={"FLAWBOARD_URL": f"127.0.0.1:{free_port()}", "XDG_CONFIG_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == (0 if "--help" in arguments else 4)
    assert ("typer" in imported, imported & {"django", "numba", "numpy"}) == (True, set())


def test_a_call_gives_an_archive_as_bytes_and_a_table_as_text(site):
    client = site.client(site.boss)
    archive = client.call("GET", "datasets/plain/versions/1/splits/train/download/")
    assert zipfile.ZipFile(io.BytesIO(archive)).testzip() is None
    assert isinstance(client.call("GET", "challenges/plain/tracks/plain/leaderboard/export/"), str)
