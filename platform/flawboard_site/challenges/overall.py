"""A challenge's `overall` setting: how its tracks make one board, and which of their phases count."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

import msgspec
from django.db.models import Prefetch
from rest_framework import serializers

from flawboard_eval.refusals import some
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.datasets.models import Split
from flawboard_site.web import fields
from flawboard_site.web.inputs import UNSET, Maybe


class Rule(StrEnum):
    MEAN_RANK = "mean_rank"
    WEIGHTED_MEAN = "weighted_mean"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


class Overall(msgspec.Struct, frozen=True, omit_defaults=True):
    """As `Challenge.overall` stores it."""

    rule: Rule
    tracks: list[str] = []  # Slugs. Empty: those that have weights, or else all.
    weights: dict[str, float] = {}  # Empty: all weigh the same.

    @property
    def named_tracks(self) -> list[str]:
        return self.tracks or list(self.weights)

    def counts(self, track: Track) -> bool:
        return not self.named_tracks or track.slug in self.named_tracks

    def weight_of(self, track: Track) -> float:
        return self.weights.get(track.slug, 1.0)


@dataclass(frozen=True, kw_only=True)
class OverallInput:
    rule: Annotated[
        Maybe[str],
        fields.Choice(
            [
                ("", "No overall board"),
                (Rule.MEAN_RANK.value, "Mean rank: the mean of a team's ranks in the tracks"),
                (Rule.WEIGHTED_MEAN.value, "Weighted mean: the mean of a team's scores in the tracks"),
            ],
            allow_blank=True,
            help_text="A team that skips a track takes its last place. It is fixed once all tracks are published.",
            style={"section": "Overall board"},
        ),
    ] = UNSET
    tracks: Annotated[
        list[str], fields.names("The slugs of the tracks that count. By default those with weights, or else all.")
    ] = field(default_factory=list)
    weights: Annotated[
        dict[str, float],
        fields.Pairs(
            child=fields.Finite(min_value=0.001, max_value=1000),
            help_text="Each track's slug and weight, such as boxes = 2. By default all weigh the same.",
        ),
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.rule is UNSET:  # A PATCH requires no field, but it replaces this setting whole.
            raise serializers.ValidationError({"rule": ["This field is required."]})
        if self.rule and self.tracks and self.weights and set(self.tracks) != set(self.weights):
            named = f"The weights name {some(self.weights, 20)}, but the tracks are {some(self.tracks, 20)}."
            cure = "Give a weight to each track that counts, and no other."
            raise serializers.ValidationError({"weights": [f"{named} {cure}"]})


def overall_of(challenge: Challenge) -> Overall | None:
    return msgspec.convert(challenge.overall, Overall) if challenge.overall else None


def tracks_with_phases(challenge: Challenge) -> list[Track]:
    phases = Prefetch("phases", Phase.objects.select_related("split__version__dataset"))
    return list(challenge.tracks.select_related("version__dataset").prefetch_related(phases))


def deciding_phase(track: Track) -> Phase | None:
    """The phase whose board is the track's result: the last that has begun, or else the first.

    One on hidden labels goes before any on open ones, which may be left open for practice.
    """
    phases = _contested_phases(track)
    begun = [phase for phase in phases if phase.state != "upcoming"]
    hidden = [phase for phase in begun if phase.split.access == Split.Access.HIDDEN]
    candidates = hidden or begun or phases[:1]
    return candidates[-1] if candidates else None


def _contested_phases(track: Track) -> list[Phase]:
    return [phase for phase in track.phases.all() if not phase.permanent]


def is_final(phase: Phase) -> bool:
    """Whether a deciding phase is published, with none to follow it."""
    more_to_come = any(other.state == "upcoming" for other in _contested_phases(phase.track))
    return phase.published_at is not None and not more_to_come


def deciding_phases(challenge: Challenge) -> list[Phase]:
    """One for each track of the overall board that has any. Empty without such a board."""
    overall = overall_of(challenge)
    if overall is None:
        return []
    phases = (deciding_phase(track) for track in tracks_with_phases(challenge) if overall.counts(track))
    return list(filter(None, phases))


def overall_is_published(challenge: Challenge) -> bool:
    phases = deciding_phases(challenge)
    return bool(phases) and all(map(is_final, phases))
