"""What the submissions' routes and forms take."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from rest_framework import serializers

from flawboard_site.submissions.models import Submission
from flawboard_site.web import fields
from flawboard_site.web.inputs import UNSET, Maybe, Query, given

MOST_SETTINGS = 40
LARGEST_ID = 1 << 62
PURPOSES = [choice for choice in Submission.Purpose.choices if choice[0] != Submission.Purpose.SEED]

type SentFile = UploadedFile[bytes]  # An alias is evaluated lazily, and the class is generic only in its stubs.


def _not_too_many(settings: Mapping[str, str]) -> None:
    if len(settings) > MOST_SETTINGS:
        raise serializers.ValidationError(f"Give at most {MOST_SETTINGS}.")


@dataclass(frozen=True, kw_only=True)
class MethodInput:
    """What a team says about the method behind a submission."""

    method: Annotated[
        Maybe[str],
        fields.visible_line(help_text="Its name, shown on the board.", style={"section": "Describe the method"}),
    ] = UNSET
    paper_url: Annotated[Maybe[str], fields.link(label="Paper")] = UNSET
    code_url: Annotated[Maybe[str], fields.link(label="Code")] = UNSET
    outside_data: Annotated[
        Maybe[str], fields.visible_line(500, "Any data or pretrained weights used beyond this dataset.")
    ] = UNSET
    parameters: Annotated[
        Maybe[int | None], fields.count("The model's number of parameters.", 0, 1 << 50, allow_null=True)
    ] = UNSET
    milliseconds: Annotated[
        Maybe[float | None],
        fields.Finite(
            allow_null=True,
            min_value=0,
            label="Milliseconds per image",
            help_text="A track of models measures this itself, and keeps no stated figure.",
        ),
    ] = UNSET
    threshold: Annotated[
        Maybe[float | None],
        fields.Finite(
            allow_null=True,
            help_text="The score from which it would reject an image on a line. The organizers' decision report "
            "judges it there, or else chooses one on other images. It is fixed once the phase has closed.",
        ),
    ] = UNSET
    trained_on: Annotated[
        Maybe[str],
        fields.visible_line(
            help_text="The dataset that it was trained on. This puts its score in the transfer matrix."
        ),
    ] = UNSET
    settings: Annotated[
        Maybe[dict[str, str]],
        fields.VisiblePairs(
            validators=[_not_too_many],
            help_text="Such as size = 512. "
            "Entries of one method that differ in one setting show as a public sweep chart.",
        ),
    ] = UNSET

    def model_fields(self) -> dict[str, object]:
        """Those of the above that are given. Each is a field of Submission."""
        names = {field.name for field in dataclasses.fields(MethodInput)}
        return {name: value for name, value in given(self).items() if name in names}


@dataclass(frozen=True, kw_only=True)
class FileInput:
    file: Annotated[
        SentFile | None,
        serializers.FileField(
            allow_empty_file=True, help_text="The predictions. Send a large file as an upload instead."
        ),
    ] = None
    upload: Annotated[
        UUID | None,
        serializers.UUIDField(help_text="A finished upload, in place of `file`.", style={"widget": "hidden"}),
    ] = None
    phase: Annotated[str, fields.line(50, "By default the one that is open.")] = ""
    purpose: Annotated[str, fields.Choice(PURPOSES)] = Submission.Purpose.ENTRY
    split: Annotated[str, fields.line(100, "For practice: a split with open labels, by default `val`.")] = ""
    team: Annotated[
        int | None, fields.count("For organizers: submit on behalf of the team with this id.", 1, LARGEST_ID)
    ] = None
    idempotency_key: Annotated[
        str,
        fields.line(
            help_text="A retry with the same key counts once. It may also be sent as the Idempotency-Key header.",
            style={"widget": "hidden"},
        ),
    ] = ""


@dataclass(frozen=True, kw_only=True)
class SubmitInput(MethodInput, FileInput):
    """A dataclass lists its last base's fields first, so the form begins with the file."""


@dataclass(frozen=True, kw_only=True)
class FinalInput:
    final: Annotated[bool, fields.flag("Count it on the private board.")] = True


@dataclass(frozen=True, kw_only=True)
class VerifiedInput:
    verified: Annotated[bool, fields.flag("You have checked that the method gives these predictions.")] = True


@dataclass(frozen=True, kw_only=True)
class SubmissionQuery(Query):
    phase: Annotated[str, fields.line(50)] = ""
    status: Annotated[str, fields.Choice(Submission.Status.values, allow_blank=True)] = ""
    team: Annotated[int | None, fields.count(None, 1, LARGEST_ID)] = None


@dataclass(frozen=True, kw_only=True)
class RescoreInput:
    published: Annotated[
        bool, fields.flag("Their final ranks may change.", label="Rescore the published boards too")
    ] = False


@dataclass(frozen=True, kw_only=True)
class ConfirmInput:
    digest: Annotated[
        str,
        fields.line(
            64,
            "The `losing_rank_digest` of the list that you read. If the list has changed since, nothing is confirmed.",
            style={"widget": "hidden", "fresh": True},
        ),
    ] = ""
