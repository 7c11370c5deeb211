"""A whole challenge at once: from a file, from a preset, or as a file."""

from dataclasses import dataclass
from typing import Annotated

from django.http import HttpResponse

from flawboard_site.accounts.scopes import ViewerScope, logged_in, may_organize
from flawboard_site.challenges import configuration
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.challenges.serializers import ChallengeSerializer, ConfigurationPreviewSerializer
from flawboard_site.challenges.services.configuration import Outcome, apply, create_from_preset, preview
from flawboard_site.web import fields
from flawboard_site.web.actions import action
from flawboard_site.web.responses import attachment


@dataclass(frozen=True, kw_only=True)
class ConfigurationInput:
    yaml: Annotated[
        str,
        fields.line(
            500_000,
            "As a challenge's export writes it.",
            allow_blank=False,
            label="YAML",
            style={"widget": "code"},
            trim_whitespace=False,
        ),
    ]


@dataclass(frozen=True, kw_only=True)
class ApplyInput(ConfigurationInput):
    digest: Annotated[
        str,
        fields.line(
            64,
            "The `digest` of a preview. If the file would now make other changes, nothing is applied.",
            style={"widget": "hidden", "fresh": True},
        ),
    ] = ""


@dataclass(frozen=True, kw_only=True)
class PresetInput:
    preset: Annotated[str, fields.Choice(list(configuration.preset_titles().items()))]
    slug: Annotated[str, fields.slug()]
    dataset: Annotated[str, fields.slug("A published dataset that you own.")]


@action("POST", allow=logged_in, gives=ChallengeSerializer)
def apply_configuration(scope: ViewerScope, data: ApplyInput) -> Challenge:
    """Apply a configuration file.

    It creates the challenge of that slug, or updates it, all or nothing. Nothing that the file leaves out is deleted.
    """
    outcome = apply(configuration.read(data.yaml), scope.viewer, data.digest)
    scope.renew_viewer()
    return outcome.challenge


@action("POST", allow=logged_in, gives=ConfigurationPreviewSerializer)
def preview_configuration(scope: ViewerScope, data: ConfigurationInput) -> Outcome:
    """List what a configuration file would change, and change nothing."""
    return preview(configuration.read(data.yaml), scope.viewer)


@action("POST", allow=may_organize, gives=ChallengeSerializer, status=201)
def use_preset(scope: ViewerScope, data: PresetInput) -> Challenge:
    """New challenge from a published protocol.

    It begins as a draft, which only its organizers see.
    """
    challenge = create_from_preset(data.preset, slug=data.slug, dataset=data.dataset, actor=scope.user)
    scope.renew_viewer()
    return challenge


@action("GET", allow=organizer, media="application/yaml")
def export_configuration(scope: ChallengeScope) -> HttpResponse:
    """Export the configuration as YAML."""
    challenge = scope.challenge
    return attachment(configuration.export(challenge), f"{challenge.slug}.yaml", "application/yaml")
