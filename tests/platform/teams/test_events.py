"""What is recorded of registrations and teams, and what of that the audit log lists."""

from flawboard_site.teams import services
from tests.platform import editing
from tests.platform.audit_log import Line, LogReader
from tests.platform.scenes import UserFactory, api

CHALLENGE = "/api/v1/challenges/cloth/"


def test_an_organizers_decisions_name_the_person_the_team_and_the_phase(scene, ada):
    editing.update(scene.challenge, {"needs_approval": True})
    log = LogReader(scene.organizer)

    def logged(address, **body):
        assert log.client.post(CHALLENGE + address, body, format="json").status_code < 300
        return log.new_lines(scene.organizer)

    decide = f"registrations/{api(ada).post(f'{CHALLENGE}join/').json()['id']}/"
    assert logged(decide, status="approved") == [
        Line("Approve or decline a registration", {"person": "ada"}, {"status": ("pending", "approved")})
    ]
    assert logged(decide, status="approved") == []
    assert logged("teams/", name="Ours", baseline=True) == [
        Line("Add a team without members", {"team": "Ours"}, {"baseline": ("", "yes")})
    ]

    team = f"teams/{services.name_team(scene.challenge, ada, 'Looms').pk}/"
    assert logged(f"{team}exclude/", reason="Two accounts") == [
        Line("Exclude a team", {"team": "Looms"}, {"reason": ("", "Two accounts")})
    ]
    assert logged(f"{team}exclude/", reason="Two accounts") == []
    assert logged(f"{team}exclude/", reason="") == [
        Line("Readmit a team", {"team": "Looms"}, {"reason": ("Two accounts", "")})
    ]
    logged(f"{team}grant/", phase="cloth/main", count=2)
    names = {"team": "Looms", "track": "cloth", "phase": "main"}
    assert logged(f"{team}grant/", phase="cloth/main", count=3) == [
        Line("Grant extra submissions", names, {"extra_submissions": ("2", "5")})
    ]


def test_participants_deeds_are_events_of_which_the_log_lists_only_a_merge(scene, ada, bo):
    log = LogReader(scene.organizer)
    cy = UserFactory(username="cy")
    looms = services.name_team(scene.challenge, ada, "Looms")
    services.join(looms, bo, whole_team=False)
    services.join(services.ensure_team(scene.challenge, cy), bo, whole_team=True)
    services.leave(scene.challenge, ada)
    editing.update(scene.challenge, {"rules": "Be fair."})
    services.register(scene.challenge, ada, accept_rules=True)
    services.register(scene.challenge, ada, accept_rules=True)

    events = scene.challenge.events.filter(actor__in=[ada, bo]).order_by("id")
    assert list(events.values_list("actor__username", "kind", "details")) == [
        ("ada", "registration.created", {}),
        ("ada", "team.started", {"team": "ada"}),
        ("ada", "team.renamed", {"team": "Looms"}),
        ("bo", "registration.created", {}),
        ("bo", "team.started", {"team": "bo"}),
        ("bo", "team.joined", {"team": "Looms", "former_team": "bo"}),
        ("bo", "team.joined", {"team": "cy", "former_team": "Looms"}),
        ("bo", "team.merged", {"team": "cy", "former_team": "Looms"}),
        ("ada", "team.started", {"team": "ada"}),
        ("ada", "team.left", {"team": "ada", "former_team": "cy"}),
        ("ada", "registration.rules_accepted", {}),
    ]
    assert events.get(kind="team.renamed").changes == [{"field": "name", "old": "ada", "new": "Looms"}]
    assert log.new_lines(bo) == [Line("Merge two teams", {"team": "cy", "former_team": "Looms"})]


def test_no_event_keeps_the_name_of_a_deleted_account(scene, bo):
    wilhelmina = UserFactory(username="wilhelmina")
    team = services.ensure_team(scene.challenge, wilhelmina)
    services.join(team, bo, whole_team=False)
    services.grant_submissions(team, scene.phase, 1, actor=scene.organizer)
    services.name_team(scene.challenge, bo, "Looms")
    services.leave(scene.challenge, bo)
    services.name_team(scene.challenge, wilhelmina, "Wilhelmina's lab")
    services.exclude(team, "Two accounts", actor=scene.organizer)

    assert api(wilhelmina).post("/api/v1/me/delete/", {"username": "wilhelmina"}).status_code == 204
    assert "wilhelmina" not in str(list(scene.challenge.events.values())).lower()
    team.refresh_from_db()
    assert [(event["action"], event["details"]["team"]) for event in LogReader(scene.organizer).events()[-3:]] == [
        ("Grant extra submissions", "Deleted team"),
        ("Exclude a team", team.name),
        ("Dissolve a team whose last member deleted their account", team.name),
    ]
