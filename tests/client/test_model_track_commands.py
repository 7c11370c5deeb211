"""A track of models, and reproducing an entry, from the command line."""

import json

from tests.datasets import results, save, write_coco
from tests.platform.model_entries.models import COUNTING, model, on_hidden_images
from tests.workers.sandbox.entries import needs_sandbox

pytestmark = needs_sandbox


def test_from_a_folder_to_a_timed_board(empty_site):
    site = empty_site
    write_coco(site.folder / "cloth")
    ada = site.add_user("ada")
    hosted = site.run(
        "host", "cloth", "--task", "box", "--name", "cloth", "--entries", "model", "--max-latency-ms", "1e6"
    )
    assert "The images of test: its organizers only" in hosted.stdout

    downloaded = site.run("download", "cloth", "data", token=ada).stdout
    assert ("Downloaded train, val into" in downloaded, "`test` are withheld" in downloaded) == (True, True)
    (starter,) = (site.folder / "data").glob("*.zip")
    entry = json.loads(site.run("submit", "cloth", starter, "--wait", "--json", token=ada).stdout)
    assert (entry["status"], entry["rank"], entry["latency_ms"] > 0) == ("scored", 1, True)
    (row,) = json.loads(site.run("leaderboard", "cloth", "--json").stdout)
    assert (row["latency_ms"], row["hardware"]) == (entry["latency_ms"], entry["hardware"])
    assert f"{row['latency_ms']:g} ms" in site.run("leaderboard", "cloth").stdout

    broken = save(site.folder / "broken.zip", model(load="import no_such_library"))
    failed = site.run("submit", "cloth", broken, "--check", token=ada, status=1)
    assert ("Traceback" in failed.stdout, "none of your quota" in failed.stdout) == (True, True)
    assert failed.stderr.splitlines()[0] not in failed.stdout
    assert "is withheld" in site.run("score", "data", starter, "--split", "test", status=1).stderr

    crashing = save(site.folder / "model.zip", model(on_hidden_images("1 / 0"), f"{COUNTING}; print('loaded')"))
    assert "stopped with an error" in site.run("submit", "cloth", crashing, "--wait", token=ada, status=1).stderr
    log = site.run("log", entry["id"] + 2, token=ada).stdout
    assert ("loaded" in log, "ZeroDivisionError" in log) == (True, False)


def test_reproduce_fails_unless_the_scores_agree(empty_site):
    site = empty_site
    document = write_coco(site.folder / "cloth")["test"]
    boss, ada = site.add_user("boss", "--organizer"), site.add_user("ada")
    site.run("host", "cloth", "--task", "box", "--name", "cloth", "--keep-names")
    entry = site.client(ada).submit("cloth", save(site.folder / "found.json", results(document)), wait=True)["id"]
    site.run("attach", entry, save(site.folder / "model.zip", model()), token=ada)
    failed = site.run("reproduce", entry, "--json", token=boss, status=1)
    assert ("is not reproduced" in failed.stderr, json.loads(failed.stdout)["reproduced_within"]) == (True, None)
    assert "is reproduced within 1" in site.run("reproduce", entry, "--tolerance", "1", token=boss).stdout
