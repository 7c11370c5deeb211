"""What the audit log says about entries and rescorings."""

from flawboard_eval import SCORER_VERSION
from flawboard_site.events.models import Event
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.submissions import switches
from tests.platform.audit_log import Line, LogReader, in_phase
from tests.platform.scenes import api, upload


def test_excluding_readmitting_and_verifying_name_the_entry_and_both_values(scene, ada):
    entry = scene.enter(ada, about={"method": "Small net"})
    log = LogReader(scene.organizer)
    organizer = api(scene.organizer)
    for deed, values in (
        ("exclude", {"reason": "Copied"}),
        ("exclude", {"reason": "Copied"}),
        ("exclude", {"reason": ""}),
        ("verify", {}),
        ("verify", {}),
        ("verify", {"verified": False}),
    ):
        assert organizer.post(f"/api/v1/submissions/{entry.pk}/{deed}/", values, format="json").status_code == 200

    names = in_phase(scene, team="ada", submission=f"#{entry.pk} Small net", person="ada")
    assert log.new_lines(scene.organizer) == [
        Line("Exclude an entry", names, {"excluded_for": ("", "Copied")}),
        Line("Readmit an entry", names, {"excluded_for": ("Copied", "")}),
        Line("Mark an entry as verified", names, {"verified": ("no", "yes")}),
        Line("Mark an entry as verified", names, {"verified": ("yes", "no")}),
    ]

    delete_account(ada)
    kept = repr(list(Event.objects.values_list("details", "changes")))
    assert ("Small net" in kept, "'ada'" in kept, f"'#{entry.pk}'" in kept) == (False, False, True)


def test_a_file_sent_for_a_team_is_logged_once_and_a_teams_own_is_not(scene, ada):
    log = LogReader(scene.organizer)
    team_id = scene.enter(ada, score=False).team_id

    def send(**values):
        values |= {"file": upload([], "late.json"), "team": team_id}
        return api(scene.organizer).post(f"{scene.at}submissions/", values).json()["id"]

    entered, retried = (send(idempotency_key="once") for _ in range(2))
    unranked = send(purpose="unranked")

    assert entered == retried
    assert log.new_lines(scene.organizer) == [
        Line("Submit on a team's behalf", in_phase(scene, team="ada", submission=f"#{entered} late.json")),
        Line("Score a file unranked", in_phase(scene, team="ada", submission=f"#{unranked} late.json")),
    ]


def test_routine_events_are_recorded_by_number_alone_and_only_when_something_changed(scene, ada):
    scored = scene.enter(ada)
    cancelled = scene.enter(ada, score=False)
    for _ in range(2):
        assert api(ada).post(f"/api/v1/submissions/{cancelled.pk}/cancel/").status_code == 200
        assert api(ada).post(f"/api/v1/submissions/{scored.pk}/final/").status_code == 200

    recorded = Event.objects.filter(kind__startswith="submission.").order_by("id")
    assert list(recorded.values_list("kind", "details", "audited")) == [
        (f"submission.{kind}", {"submission": f"#{submission.pk}"}, False)
        for kind, submission in (
            ("submitted", scored),
            ("scored", scored),
            ("ended", scored),
            ("submitted", cancelled),
            ("cancelled", cancelled),
            ("final_chosen", scored),
        )
    ]


def test_asking_for_and_cancelling_a_rescoring_say_what_it_would_change(scene, ada):
    scene.enter(ada)
    organizer = api(scene.organizer)
    organizer.patch(scene.at, {"metric": "ap", "options": {"cap": 5}}, format="json")
    log = LogReader(scene.organizer)
    names = {"track": scene.track.slug}

    organizer.post(f"{scene.at}rescoring/cancel/")
    undone = {"metric": ("ap", "vision"), "options": ('{"cap": 5}', "")}
    assert log.new_lines(scene.organizer) == [Line("Cancel a rescoring", names, undone)]

    scene.set(scorer_version=SCORER_VERSION - 1)
    switches.rescore_outdated()
    scorer = {f"scorer of {scene.phase.title}": (str(SCORER_VERSION - 1), str(SCORER_VERSION))}
    assert log.new_lines(None) == [Line("Rescore a track after an upgrade", names, scorer)]

    for _ in range(2):
        organizer.post(f"{scene.at}rescoring/", {"published": True})
    names["published_boards"] = "rescored too"
    assert log.new_lines(scene.organizer) == [Line("Rescore with the present scorer", names, scorer)]
