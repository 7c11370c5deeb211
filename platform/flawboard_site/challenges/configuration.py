"""A challenge's whole configuration as one YAML file: reading it, and writing it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import yaml
from rest_framework.serializers import ValidationError

from flawboard_eval.refusals import Refused, brief
from flawboard_site.challenges import snapshots
from flawboard_site.challenges.inputs import (
    NewChallengeInput,
    NewPageInput,
    NewPhaseInput,
    NewRegistrationQuestionInput,
    NewTrackInput,
    ReportedInput,
)
from flawboard_site.challenges.line import LineInput
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.web.failures import flattened, in_words
from flawboard_site.web.inputs import parse, serializer_for

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}
DEEPEST_NESTING = 10


def _require_distinct_slugs(
    key: str, parts: Sequence[NewPageInput | NewRegistrationQuestionInput | NewTrackInput | NewPhaseInput]
) -> None:
    for slug, count in Counter(part.slug for part in parts).items():
        if count > 1:
            raise ValidationError({key: [f"The slug “{slug}” is given {count} times. Give each its own."]})


@dataclass(frozen=True, kw_only=True)
class TrackFile(NewTrackInput):
    phases: Annotated[list[NewPhaseInput], serializer_for(NewPhaseInput)(many=True)] = field(default_factory=list)
    # None leaves the track's rows as they are. A list replaces them.
    reported: Annotated[list[ReportedInput] | None, serializer_for(ReportedInput)(many=True)] = None
    line: Annotated[LineInput | None, serializer_for(LineInput)()] = None  # None leaves it as it is.

    def __post_init__(self) -> None:
        _require_distinct_slugs("phases", self.phases)


@dataclass(frozen=True, kw_only=True)
class ChallengeFile(NewChallengeInput):
    pages: Annotated[list[NewPageInput], serializer_for(NewPageInput)(many=True)] = field(default_factory=list)
    registration_questions: Annotated[
        list[NewRegistrationQuestionInput], serializer_for(NewRegistrationQuestionInput)(many=True)
    ] = field(default_factory=list)
    tracks: Annotated[list[TrackFile], serializer_for(TrackFile)(many=True)] = field(default_factory=list)

    def __post_init__(self) -> None:
        _require_distinct_slugs("pages", self.pages)
        _require_distinct_slugs("registration_questions", self.registration_questions)
        _require_distinct_slugs("tracks", self.tracks)


def read(text: str) -> ChallengeFile:
    try:
        _require_plain(text)
        document = yaml.load(text, _Loader)
    except Refused:
        raise
    except (yaml.YAMLError, ValueError) as error:
        fault = " ".join(str(error).split())
        raise Refused(f"The file is not YAML: {brief(fault, 300)}") from None
    if not isinstance(document, dict):
        raise Refused("The file must be a mapping with at least a `slug`.")
    try:
        return parse(ChallengeFile, document)
    except ValidationError as error:
        raise Refused(in_words(flattened(error.detail))) from None


def _require_plain(text: str) -> None:
    """A few lines of aliases or of nesting can unfold without bound."""
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if isinstance(event, yaml.AliasEvent) or depth > DEEPEST_NESTING:
            raise Refused("The file uses YAML aliases or nests too deeply. Spell each value out.")


class _Loader(yaml.SafeLoader):
    # Times stay text, so that a wrong one is refused under its key.
    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise Refused(f"Line {key.start_mark.line + 1}: `{brief(key.value)}` is given twice. Keep one.")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def preset_titles() -> dict[str, str]:
    return {name: yaml.safe_load(path.read_text())["title"] for name, path in PRESETS.items()}


def read_preset(name: str, *, slug: str, dataset: str) -> ChallengeFile:
    """A preset is a file that lacks only these two."""
    document = yaml.safe_load(PRESETS[name].read_text())
    document["slug"] = slug
    for track in document["tracks"]:
        track["dataset"] = dataset
    return parse(ChallengeFile, document)


def export(challenge: Challenge) -> str:
    document = snapshots.of_challenge(challenge)
    document["pages"] = [snapshots.of_page(page) for page in challenge.pages.all()]
    if questions := challenge.registration_questions.all():
        document["registration_questions"] = [snapshots.of_question(question) for question in questions]
    document["tracks"] = [_exported_track(track) for track in challenge.tracks.all()]
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _exported_track(track: Track) -> snapshots.Snapshot:
    exported = snapshots.of_track(track, track.present_target())
    phases = track.phases.filter(permanent=False).select_related("split")  # A file would make it an ordinary one.
    exported["phases"] = [snapshots.of_phase(phase) for phase in phases]
    exported["reported"] = [snapshots.of_reported(reported) for reported in track.reported.all()]
    return exported | ({"line": track.line} if track.line else {})


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def represent_time(self, time: datetime) -> yaml.ScalarNode:
        """As text, spelt as the API does."""
        return self.represent_str(time.astimezone(UTC).isoformat().replace("+00:00", "Z"))


_Dumper.add_representer(datetime, _Dumper.represent_time)
