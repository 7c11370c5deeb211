"""Commands that meet another command, a folder that takes no files, or submissions that have failed."""

from flawboard_site.accounts import tokens
from flawboard_site.datasets.services import imports
from flawboard_site.files.models import Hold
from tests.datasets import write_coco
from tests.platform.scenes import Scene, UserFactory
from tests.platform.submissions.test_retries import enter_and_fail


def test_of_two_simultaneous_hosts_with_one_name_the_second_is_told_so(empty_site, monkeypatch):
    write_coco(empty_site.folder / "cloth")
    command = ("host", "cloth", "--task", "box", "--name")
    run_import = imports.run
    told = []

    def import_while_another_starts(*arguments):
        monkeypatch.setattr(imports, "run", run_import)
        told.append(empty_site.run(*command, "cloth", status=1).stderr)
        run_import(*arguments)

    monkeypatch.setattr(imports, "run", import_while_another_starts)
    assert "cloth is open" in empty_site.run(*command, "cloth").stdout
    assert "Another command is hosting cloth just now." in told[0]
    assert "is hosted already" in empty_site.run(*command, "cloth", status=1).stderr


def test_a_backup_that_cannot_be_written_names_its_file_and_folder(empty_site):
    UserFactory()
    message = empty_site.run("backup", "/proc/site.tar", status=1).stderr  # Not even root can create files there.
    assert message.startswith("/proc/site.tar cannot be written (")
    assert ("Check that /proc can be written to" in message, ".backup-" in message) == (True, False)
    assert not Hold.objects.exists()


def test_one_failed_submission_or_all_of_a_track_are_scored_again(empty_site):
    scene = Scene(empty_site.folder / "cloth")
    first, second, third = (enter_and_fail(scene, UserFactory()).pk for _ in range(3))
    _, token = tokens.issue(scene.organizer, "shell")

    def score_again(*options, status=0):
        done = empty_site.run("challenge", "score-again", *options, token=token, status=status)
        return (done.stdout + done.stderr).strip()

    assert score_again("--submission", second) == f"Queued again: {second}."
    assert score_again("--track", "cloth") == f"Queued again: {first}, {third}."
    assert score_again("--track", "cloth") == "No submission to cloth has failed."
    assert score_again(status=1) == "Give either --submission or --track."
    assert len(scene.board()) == 3
