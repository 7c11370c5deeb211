"""Whatever happens in a challenge, each board equals one computed afresh from the files."""

from collections import Counter
from contextlib import suppress
from unittest import mock

import hypothesis
from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from flawboard_site.challenges.models import Phase, Track
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.submissions import rescoring, services
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.teams import services as teams
from flawboard_site.web.errors import Denied
from tests.boards import Entry, Part, as_compared, best_first, fresh_boards
from tests.datasets import corrected, results
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, drain, next_version, received

SPLITS = {"main": "test", "warm-up": "val"}
FINAL_ENTRIES = 1
INTERRUPTIONS = ["submit", "delete", "merge", "change back", "nothing"]
seats, picks, phases = st.integers(0, 3), st.integers(0, 50), st.sampled_from(["main", "main", "warm-up"])
FILES = [(0.2, 0), (0.4, 1), (0.6, 2), (0.6, 3), (0.5, 4), (0.8, 5)]  # The quality and seed of simulated predictions.
files = st.sampled_from(FILES)
changes = st.sampled_from([{"version": 2}, {"metric": "ap50"}, {"version": 1}, {"metric": "ap"}])


class World:
    """A track with two phases, whose dataset has a second version with corrected labels and fewer images."""

    def __init__(self, folder):
        self.scene = scene = Scene(folder, keep_names=True)
        editing.set_up_track(scene.track, None, {"metric": "ap"})
        editing.save_phase(scene.track, scene.phase, {"final_entries": FINAL_ENTRIES})
        editing.save_phase(scene.track, None, {"slug": "warm-up", "split": "val"})
        later = {split: corrected(folder / split, scene.documents[split]) for split in SPLITS.values()}
        self.versions = {1: scene.track.version, 2: next_version(scene.dataset, folder)}
        self.parts = {
            (number, phase): self._parts(documents[split], self.versions[number].splits.get(name=split))
            for number, documents in {1: scene.documents, 2: later}.items()
            for phase, split in SPLITS.items()
        }
        self.seen = Counter()

    @staticmethod
    def _parts(document, split):
        names = split.images.values_list("name", flat=True)
        return {
            part: Part(document, set(names.filter(part=part)))
            for part in {*split.images.values_list("part", flat=True)}
        }


class History(RuleBasedStateMachine):
    """It keeps its own record of teams, entries and settings, and asks the site only whether an action was allowed."""

    def __init__(self, world):
        super().__init__()
        self.world, self.scene = world, world.scene
        self.undo = transaction.atomic()
        self.undo.__enter__()
        self.organizer = api(self.scene.organizer)
        self.users = UserFactory.create_batch(4)
        self.team_names = {user.pk: user.username for user in self.users}
        self.excluded_teams, self.erased = set(), set()
        self.entries = {phase: [] for phase in SPLITS}
        self.settings = self.wanted = {"version": 1, "metric": "ap"}

    def teardown(self):
        transaction.set_rollback(True)
        self.undo.__exit__(None, None, None)

    def team(self, seat):
        return teams.ensure_team(self.scene.challenge, self.users[seat])

    def name_of(self, seat):
        return self.team_names[self.users[seat].pk]

    def entries_of(self, team, phase):
        return [entry for entry in self.entries[phase] if entry.team == team]

    def chosen(self, team):
        return [entry for entry in self.entries_of(team, "main") if entry.final and not entry.excluded]

    def pick(self, number):
        return self.entries["main"][number % len(self.entries["main"])]

    @initialize()
    def begin(self):
        for number, file in enumerate(FILES):
            self.submit(number % 4, "main", file)

    @rule(seat=seats, phase=phases, file=files)
    def submit(self, seat, phase, file):
        predictions = results(self.scene.documents[SPLITS[phase]], *file)
        with suppress(Denied):
            entry = services.submit(
                phase=Phase.objects.get(slug=phase),
                team=self.team(seat),
                author=self.users[seat],
                upload=received(predictions),
            )
            drain("score")
            self.entries[phase].append(Entry(entry.pk, self.name_of(seat), predictions))
            self.world.seen["submit"] += 1

    @precondition(lambda self: self.entries["main"])
    @rule(number=picks, final=st.booleans())
    def choose_final(self, number, final):
        entry = self.pick(number)
        with suppress(Denied):
            services.choose_final(Submission.objects.get(pk=entry.id), final, actor=None)
            entry.final = final
            self.world.seen["choose"] += 1

    @precondition(lambda self: self.entries["main"])
    @rule(number=picks)
    def exclude_or_readmit_an_entry(self, number):
        entry = self.pick(number)
        if entry.excluded and len(self.chosen(entry.team)) >= FINAL_ENTRIES:
            entry.final = False
        entry.excluded = not entry.excluded
        services.exclude(Submission.objects.get(pk=entry.id), "Copied" * entry.excluded, actor=None)
        self.world.seen["exclude"] += 1

    @rule(seat=seats)
    def exclude_or_readmit_a_team(self, seat):
        self.excluded_teams ^= {self.name_of(seat)}
        teams.exclude(self.team(seat), "Two accounts" * (self.name_of(seat) in self.excluded_teams), actor=None)

    @rule(seat=seats, other=seats)
    def merge(self, seat, other):
        old, new = self.name_of(seat), self.name_of(other)
        with suppress(Denied):
            teams.join(self.team(other), self.users[seat], whole_team=True)
            self.team_names = {user: new if team == old else team for user, team in self.team_names.items()}
            for phase in SPLITS:
                for entry in self.entries_of(old, phase):
                    entry.team = new
            public = self.world.parts[self.settings["version"], "main"]["public"]
            for entry in best_first(self.chosen(new), public, self.settings["metric"])[FINAL_ENTRIES:]:
                entry.final = False
            self.world.seen["merge"] += old != new

    @precondition(lambda self: len(self.erased) < 4)  # So that the boards do not stay empty.
    @rule(seat=seats)
    def delete_an_account(self, seat):
        team = self.team_names.pop(self.users[seat].pk)
        delete_account(self.users[seat])
        if team not in self.team_names.values():
            for phase in SPLITS:
                self.erased |= {entry.id for entry in self.entries_of(team, phase)}
                self.entries[phase] = [entry for entry in self.entries[phase] if entry.team != team]
        self.users[seat] = newcomer = UserFactory()
        self.team_names[newcomer.pk] = newcomer.username
        self.world.seen["delete"] += 1

    @rule(change=changes)
    def ask_for(self, change):
        if self.organizer.patch(self.scene.at, change | {"same_board": True}).status_code == 200:
            self.wanted = self.wanted | change

    @rule(change=changes, meanwhile=st.sampled_from(INTERRUPTIONS), seat=seats, file=files)
    def rescore(self, change, meanwhile, seat, file):
        """Something else happens between the scoring of the first entry and the saving of its result."""
        actions = {
            "submit": lambda: self.submit(seat, "main", file),
            "delete": lambda: self.delete_an_account(seat),
            "merge": lambda: self.merge(seat, (seat + 1) % 4),
            "change back": lambda: self.ask_for(self.settings),
        }
        evaluate_submission = rescoring.evaluate_submission

        def interrupted(submission, basis):
            examined = evaluate_submission(submission, basis)
            if action := actions.pop(meanwhile, None):
                action()
            return examined

        self.ask_for(change)
        with mock.patch.object(rescoring, "evaluate_submission", interrupted):
            drain("ingest")
        self.world.seen["rescore"] += self.settings != self.wanted
        self.settings = self.wanted
        assert Track.objects.get().pending is None

    @rule(phase=phases)
    def publish(self, phase):
        with suppress(Denied):
            editing.publish(Phase.objects.get(slug=phase))
            self.world.seen["publish"] += 1

    @invariant()
    def boards_equal_fresh_ones(self):
        for phase, entries in self.entries.items():
            counting = [entry for entry in entries if not entry.excluded and entry.team not in self.excluded_teams]
            parts = self.world.parts[self.settings["version"], phase]
            for part, fresh in fresh_boards(counting, parts, self.settings["metric"], FINAL_ENTRIES).items():
                board = self.organizer.get(f"{self.scene.at}leaderboard/", {"phase": phase, "part": part})
                assert as_compared(board.json()["results"]) == fresh, (phase, part)

    @invariant()
    def nothing_of_a_deleted_account_is_scored(self):
        assert not Evaluation.objects.filter(submission__in=self.erased).exists()


def test_after_every_step_each_board_equals_one_computed_afresh_from_the_files(db, tmp_path, settings):
    settings.REQUESTS_PER_MINUTE = 10**6
    world = World(tmp_path)
    limits = hypothesis.settings(
        max_examples=16, stateful_step_count=20, suppress_health_check=list(hypothesis.HealthCheck), phases=["generate"]
    )
    run_state_machine_as_test(lambda: History(world), settings=limits)
    assert set(+world.seen) == {"submit", "choose", "exclude", "merge", "delete", "rescore", "publish"}
