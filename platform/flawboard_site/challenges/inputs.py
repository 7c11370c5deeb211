"""What organizers send to set a challenge up. The API, the forms and configuration files spell it alike.

`PhaseInput` edits a phase, and `NewPhaseInput`, which requires more, makes one. The other pairs are alike.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from rest_framework import serializers

from flawboard_eval.scoring.options import OptionValue
from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges.exposure import DEFAULT_DAILY_QUOTA
from flawboard_site.challenges.generation import GenerationInput
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.overall import OverallInput
from flawboard_site.challenges.scoring_options import OptionsSerializer
from flawboard_site.events.changes import as_text
from flawboard_site.web import fields
from flawboard_site.web.inputs import UNSET, Maybe, serializer_for

SLUG = fields.slug()
TITLE = fields.visible_line(allow_blank=False)
MARKDOWN = fields.text("Markdown.")
TASK = fields.Choice([(task.name, task.label) for task in TASKS.values()])
DATASET = fields.slug("One that you own, or that its owner has shared with this challenge.")


@dataclass(frozen=True, kw_only=True)
class ChallengeInput:
    slug: Annotated[Maybe[str], SLUG] = UNSET
    title: Annotated[Maybe[str], TITLE] = UNSET
    summary: Annotated[Maybe[str], fields.visible_line(300, "One sentence, for the home page.")] = UNSET
    description: Annotated[Maybe[str], MARKDOWN] = UNSET
    rules: Annotated[
        Maybe[str], fields.text("Markdown. Participants accept them before they submit, and again after every change.")
    ] = UNSET
    visibility: Annotated[Maybe[str], fields.Choice(Challenge.Visibility.choices)] = UNSET
    needs_approval: Annotated[Maybe[bool], fields.flag("An organizer approves each registration.")] = UNSET
    max_team_size: Annotated[Maybe[int], fields.count(None, 1, 1000, label="Largest team")] = UNSET
    organizers: Annotated[
        Maybe[list[str]], fields.names("Usernames. They see the hidden labels of the challenge's datasets.")
    ] = UNSET
    overall: Annotated[Maybe[OverallInput | None], serializer_for(OverallInput)(allow_null=True)] = UNSET


@dataclass(frozen=True, kw_only=True)
class NewChallengeInput(ChallengeInput):
    slug: Annotated[str, SLUG] = field()  # A bare annotation would inherit the default.


@dataclass(frozen=True, kw_only=True)
class PageInput:
    slug: Annotated[Maybe[str], SLUG] = UNSET
    title: Annotated[Maybe[str], TITLE] = UNSET
    body: Annotated[Maybe[str], MARKDOWN] = UNSET


@dataclass(frozen=True, kw_only=True)
class NewPageInput(PageInput):
    slug: Annotated[str, SLUG] = field()


@dataclass(frozen=True, kw_only=True)
class AnnouncementInput:
    title: Annotated[str, TITLE]
    body: Annotated[str, MARKDOWN] = ""


class AnswerText(fields.VisibleText):
    """YAML reads a bare `yes` or `no` as a switch, and JSON's true and false are the same answers."""

    def to_internal_value(self, data: str | bool) -> str:
        return super().to_internal_value(as_text(data) if isinstance(data, bool) else data)


@dataclass(frozen=True, kw_only=True)
class RegistrationQuestionInput:
    slug: Annotated[Maybe[str], SLUG] = UNSET
    label: Annotated[Maybe[str], fields.visible_line(200, "Such as “Affiliation”.", allow_blank=False)] = UNSET
    required: Annotated[Maybe[bool], fields.flag("Nobody can join without answering it.")] = UNSET
    choices: Annotated[
        Maybe[list[str]],
        serializers.ListField(
            child=AnswerText(max_length=100), max_length=300, help_text="Without any, the answer is a line of text."
        ),
    ] = UNSET


@dataclass(frozen=True, kw_only=True)
class NewRegistrationQuestionInput(RegistrationQuestionInput):
    slug: Annotated[str, SLUG] = field()


@dataclass(frozen=True, kw_only=True)
class TrackInput:
    slug: Annotated[Maybe[str], SLUG] = UNSET
    title: Annotated[Maybe[str], TITLE] = UNSET
    description: Annotated[Maybe[str], MARKDOWN] = UNSET
    task: Annotated[Maybe[str], TASK] = UNSET
    dataset: Annotated[Maybe[str], DATASET] = UNSET
    version: Annotated[
        Maybe[int],
        fields.count(
            "The latest by default. A change rescores every entry, and then switches the boards. If the version adds "
            "test images, files of predictions stay on this track, and the version gets a new one.",
            1,
        ),
    ] = UNSET
    entries: Annotated[
        Maybe[str],
        fields.Choice(
            Track.Entries.choices,
            label="Teams submit",
            help_text="With models, the hidden images are withheld for good, on every track. With the challenge's "
            "first such track, each registration needs your approval, those made so far too.",
        ),
    ] = UNSET
    max_latency_ms: Annotated[
        Maybe[float | None],
        fields.Finite(
            allow_null=True,
            min_value=0.001,
            label="Latency limit, in ms",
            help_text="For models. One whose 95th percentile is over this is shown, but not ranked.",
        ),
    ] = UNSET
    metric: Annotated[Maybe[str], fields.line(label="Ranking metric", help_text=TASKS.ranking_help())] = UNSET
    columns: Annotated[
        Maybe[list[str]], fields.names("Metrics to show on the board. On a hidden split, participants see only these.")
    ] = UNSET
    options: Annotated[Maybe[dict[str, OptionValue]], OptionsSerializer()] = UNSET
    generation: Annotated[Maybe[GenerationInput | None], serializer_for(GenerationInput)(allow_null=True)] = UNSET


@dataclass(frozen=True, kw_only=True)
class EditTrackInput(TrackInput):
    same_board: Annotated[
        bool,
        fields.flag(
            "Their files say nothing of the new images, so the defects there count as missed, or they are unranked.",
            label="Rescore the old entries on it all the same",
            style={"section": "If the version adds test images"},
        ),
    ] = False


@dataclass(frozen=True, kw_only=True)
class NewTrackInput(TrackInput):
    slug: Annotated[str, SLUG] = field()
    task: Annotated[str, TASK] = field()
    dataset: Annotated[str, DATASET] = field()


@dataclass(frozen=True, kw_only=True)
class PhaseInput:
    slug: Annotated[Maybe[str], SLUG] = UNSET
    title: Annotated[Maybe[str], TITLE] = UNSET
    split: Annotated[
        Maybe[str],
        fields.line(100, "The split that it ranks on; by default the test split. Teams can copy labels that are open."),
    ] = UNSET
    opens_at: Annotated[Maybe[datetime | None], fields.Instant(allow_null=True, label="Opens")] = UNSET
    closes_at: Annotated[Maybe[datetime | None], fields.Instant(allow_null=True, label="Closes")] = UNSET
    paused: Annotated[Maybe[bool], fields.flag("Take no entries for now.")] = UNSET
    daily_quota: Annotated[
        Maybe[int | None],
        fields.count(
            f"Entries per team and day, from midnight UTC. A new phase on a hidden split gets {DEFAULT_DAILY_QUOTA}. "
            "Empty is no limit, which lets teams read the public labels out of their scores.",
            allow_null=True,
        ),
    ] = UNSET
    total_quota: Annotated[
        Maybe[int | None],
        fields.count("Entries per team. Empty is no limit.", allow_null=True),
    ] = UNSET
    final_entries: Annotated[
        Maybe[int], fields.count("How many of a team's entries count on the private board.", 1, 100)
    ] = UNSET
    ladder_margin: Annotated[
        Maybe[float | None],
        fields.Finite(
            allow_null=True,
            min_value=0,
            help_text="The Ladder rule: show new public figures only when they beat the team's best by this much.",
        ),
    ] = UNSET
    publish_at_close: Annotated[
        Maybe[bool], fields.flag("Publish the private board five minutes after closing, once all is scored.")
    ] = UNSET


@dataclass(frozen=True, kw_only=True)
class NewPhaseInput(PhaseInput):
    slug: Annotated[str, SLUG] = field()


@dataclass(frozen=True, kw_only=True)
class ReportedInput:
    method: Annotated[str, fields.visible_line(allow_blank=False)]
    citation: Annotated[
        str, fields.visible_line(500, "The paper, and the table that the figures are from.", allow_blank=False)
    ]
    url: Annotated[str, fields.link(label="Link")] = ""
    metrics: Annotated[
        dict[str, float],
        fields.Pairs(child=fields.Finite(), help_text="Each metric's key and value, such as ap50 = 0.61."),
    ]
