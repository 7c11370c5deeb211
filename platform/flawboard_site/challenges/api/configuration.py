import json

from django.db import transaction
from django.http import HttpResponse
from rest_framework.renderers import JSONRenderer

from flawboard_site.challenges import configuration
from flawboard_site.challenges.form_parts import dataset_choices, to_manage
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.serializers import ChallengeOut, ReportedSerializer
from flawboard_site.web import fields
from flawboard_site.web.fields import In
from flawboard_site.web.responses import attachment
from flawboard_site.web.routes import Form, Values, record, route
from flawboard_site.web.scope import CHALLENGE, Scope, logged_in, may_organize, organizer


class ConfigurationIn(In):
    yaml = fields.line(
        500_000,
        "As a challenge's export writes it.",
        required=True,
        allow_blank=False,
        label="YAML",
        style={"widget": "textarea"},
        trim_whitespace=False,
    )


class PresetIn(In):
    preset = fields.Choice(
        [(name, configuration.parse(path.read_text())["title"]) for name, path in configuration.PRESETS.items()]
    )
    slug = fields.slug()
    dataset = fields.slug("A published dataset that you own.")


@transaction.atomic
def _applied(scope: Scope, document: Values, action: str, only_new: bool) -> Challenge:
    challenge = configuration.apply(scope.viewer, document, only_new)
    record(scope, challenge, action, document)
    scope.renew_viewer()
    return challenge


@route(
    "POST",
    "challenges/apply/",
    allow=logged_in,
    takes=ConfigurationIn,
    gives=ChallengeOut,
    form=Form(to_manage, button="Apply"),
)
def apply_configuration(scope: Scope, values: Values) -> Challenge:
    """Apply a configuration file.

    It creates the challenge of that slug, or updates it, all or nothing. Nothing that the file leaves out is deleted.
    """
    return _applied(scope, configuration.parse(values["yaml"]), "Apply a configuration file", only_new=False)


@route(
    "POST",
    "challenges/from-preset/",
    allow=may_organize,
    takes=PresetIn,
    gives=ChallengeOut,
    status=201,
    form=Form(to_manage, button="Create", choices=dataset_choices),
)
def use_preset(scope: Scope, values: Values) -> Challenge:
    """New challenge from a published protocol.

    It begins as a draft, which only its organizers see.
    """
    document = configuration.preset(values["preset"], values["slug"], values["dataset"])
    return _applied(scope, document, f"New challenge from the {values['preset']} preset", only_new=True)


@route("GET", f"{CHALLENGE}configuration/", allow=organizer, media="application/yaml")
def export_configuration(scope: Scope, values: Values) -> HttpResponse:
    """Export the configuration as YAML."""
    challenge = scope.challenge
    reported = {
        track.slug: ReportedSerializer(track.reported.all(), many=True).data for track in challenge.tracks.all()
    }
    plain = json.loads(JSONRenderer().render([ChallengeOut(challenge, context={"scope": scope}).data, reported]))
    return attachment(configuration.export(*plain), f"{challenge.slug}.yaml", "application/yaml")
