"""A challenge's whole configuration as one YAML file."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from django.db import transaction
from rest_framework.serializers import ListSerializer, ValidationError

from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import organizing
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.serializers import ChallengeIn, PageIn, PhaseIn, ReportedIn, TrackIn
from flawboard_site.web.failures import flattened, in_words

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}


def _distinct_slugs(rows: list[Mapping[str, Any]]) -> None:
    for slug, count in Counter(row["slug"] for row in rows).most_common(1):
        if count > 1:
            raise ValidationError(f"The slug “{slug}” is given {count} times. Give each its own.")


class TrackFile(TrackIn):
    phases: ListSerializer[Any] = ListSerializer(child=PhaseIn(), required=False, validators=[_distinct_slugs])
    reported = ReportedIn(many=True, required=False)


class ChallengeFile(ChallengeIn):
    pages: ListSerializer[Any] = ListSerializer(child=PageIn(), required=False, validators=[_distinct_slugs])
    tracks: ListSerializer[Any] = ListSerializer(child=TrackFile(), required=False, validators=[_distinct_slugs])


def _picked(given: Mapping[str, Any], shape: type[Any]) -> dict[str, Any]:
    return {name: given[name] for name in shape._declared_fields}


def export(challenge: Mapping[str, Any], reported: Mapping[str, list[Any]]) -> str:
    """From the challenge as the API gives it, and each track's reported rows."""
    tracks = [
        _picked(track, TrackIn)
        | {"phases": [_picked(phase, PhaseIn) for phase in track["phases"]]}
        | {"reported": [_picked(row, ReportedIn) for row in reported[track["slug"]]]}
        for track in challenge["tracks"]
    ]
    document = _picked(challenge, ChallengeIn) | {
        "pages": [_picked(page, PageIn) for page in challenge["pages"]],
        "tracks": tracks,
    }
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


class _Loader(yaml.SafeLoader):
    # Times stay text, so that a wrong one is refused under its key.
    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        first: dict[str, yaml.Node] = {}
        for key, _ in node.value:
            if first.setdefault(str(key.value), key) is not key:
                raise Refused(f"Line {key.start_mark.line + 1}: `{brief(key.value)}` is given twice. Keep one.")
        return super().construct_mapping(node, deep)


def parse(text: str) -> dict[str, Any]:
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > 10:  # A few lines of either can unfold without bound.
                raise Refused("The file uses YAML aliases or nests too deeply. Spell each value out.")
        document = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise (
            error
            if isinstance(error, Refused)
            else Refused(f"The file is not YAML: {brief(' '.join(str(error).split()), 300)}")
        ) from None
    if not isinstance(document, dict):
        raise Refused("The file must be a mapping with at least a `slug`.")
    return document


def preset(name: str, slug: str, dataset: str) -> dict[str, Any]:
    document = parse(PRESETS[name].read_text())
    return document | {"slug": slug, "tracks": [track | {"dataset": dataset} for track in document["tracks"]]}


@transaction.atomic
def apply(viewer: Viewer, document: Mapping[str, Any], only_new: bool = False) -> Challenge:
    """Create or update, by slug, all or nothing. Pages, tracks and phases that the file leaves out stay as they are."""
    serializer = ChallengeFile(data=document)
    if not serializer.is_valid():
        raise Refused(in_words(flattened(serializer.errors)))
    values = dict(serializer.validated_data)
    pages, tracks = values.pop("pages", []), values.pop("tracks", [])
    existing = Challenge.objects.filter(slug=values["slug"]).first()
    ours = existing if existing and organizes(viewer, existing) and not only_new else None
    challenge = organizing.save_challenge(viewer, ours, values)
    for page in pages:
        organizing.save_page(challenge, challenge.pages.filter(slug=page["slug"]).first(), page)
    for settings in tracks:
        phases, reported = settings.pop("phases", []), settings.pop("reported", None)
        try:
            track = organizing.save_track(
                viewer, challenge, challenge.tracks.filter(slug=settings["slug"]).first(), settings
            )
            for phase in phases:
                organizing.save_phase(track, track.phases.filter(slug=phase["slug"]).first(), phase)
            if reported is not None:
                track.reported.all().delete()
                for row in reported:
                    organizing.add_reported(track, row)
        except Refused as error:
            raise type(error)(f"Track {settings['slug']}: {error}") from error
    return challenge
