"""Going through the suspects, and looking at the boards before a switch."""

from collections.abc import Mapping

from django.urls import reverse

from flawboard_site.challenges.growth import successor_notice, successor_of
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scopes import TrackScope
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.datasets.models import Version
from flawboard_site.datasets.scopes import VersionScope, owner
from flawboard_site.datasets.selectors import gallery
from flawboard_site.jobs import queue
from flawboard_site.mending import api, selectors, services
from flawboard_site.mending.selectors import Suspect
from flawboard_site.mending.serializers import SuspectQuery
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.inputs import parse
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, read_query


def _mending_address(scope: TrackScope, suspect: Suspect | None = None) -> str:
    query = {"phase": scope.request.GET.get("phase", ""), "suspect": suspect.key if suspect else ""}
    filled = {name: value for name, value in query.items() if value}
    return reverse("decide_suspect", kwargs=dict(scope.kwargs), query=filled)


class DecideView(ActionFormView[TrackScope, None]):
    """One suspect at a time. After a decision it goes on to the next that has none."""

    action = api.decide_suspect
    template_name = "mending/suspect.html"

    def get_suspects(self) -> list[Suspect]:
        query = read_query(self.scope, SuspectQuery)
        return api.list_decisions.perform(self.scope, parse(PhaseQuery, {"phase": query.phase} if query.phase else {}))

    def get_success_url(self, result: None) -> str:
        suspects = self.get_suspects()
        keys = [suspect.key for suspect in suspects]
        decided = self.request.POST["suspect"]
        at = keys.index(decided) if decided in keys else 0
        onward = [*suspects[at:], *suspects[:at]]
        undecided = (suspect for suspect in onward if not suspect.is_settled)
        return _mending_address(self.scope, next(undecided, onward[0] if onward else None))

    def get_context_data(self) -> Context:
        query = read_query(self.scope, SuspectQuery)
        phase = self.scope.get_phase(query.phase)
        version = phase.split.version
        suspects = self.get_suspects()
        context = {
            "phase": phase,
            "split": phase.split,
            "suspects": suspects,
            "settled": sum(suspect.is_settled for suspect in suspects),
            "mended": selectors.mended_images(version).count(),
            "obstacle": services.obstacle_to_mending(version),
            "later": selectors.later_version(version),
        }
        if not suspects:
            return context
        asked = (at for at, suspect in enumerate(suspects) if suspect.key == query.suspect)
        undecided = (at for at, suspect in enumerate(suspects) if not suspect.is_settled)
        at = next(asked, next(undecided, 0))
        detail = gallery.detail_of(self.scope.viewer, suspects[at].image)
        return {
            **context,
            "suspect": suspects[at],
            "number": at + 1,
            "image": detail.image,
            "layers": detail.layers,
            "shapes": detail.annotations,
            "shapes_left_out": detail.annotations_left_out,
            "metadata": detail.metadata,
            "previous": _mending_address(self.scope, suspects[at - 1]) if at else "",
            "next": _mending_address(self.scope, suspects[at + 1]) if at + 1 < len(suspects) else "",
        }


class ImportRedrawnView(ActionFormView[TrackScope, api.Redrawn]):
    action = api.import_redrawn
    button = "Import"

    def get_initial(self) -> Mapping[str, object]:
        return {"phase": read_query(self.scope, SuspectQuery).phase}

    def get_success_url(self, result: api.Redrawn) -> str:
        return _mending_address(self.scope)

    def get_success_message(self, result: api.Redrawn) -> str:
        return f"Images that came back with other labels: {result.images:,}."


class MakeDraftView(ActionFormView[TrackScope, Version]):
    action = api.make_mended_draft
    button = "Make the draft"

    def get_success_url(self, result: Version) -> str:
        return reverse("version_boards", args=[result.dataset.slug, result.number])


class TakeUpView(ActionFormView[TrackScope, Track]):
    action = api.take_up_version
    button = "Move the track"

    def get_success_message(self, result: Track) -> str:
        return "" if result == self.scope.track else successor_notice(result)

    def get_initial(self) -> Mapping[str, object]:
        later = selectors.later_version(self.scope.track.version)
        return {"version": later.number} if later else {}

    def get_context_data(self) -> Context:
        number = self.get_initial().get("version")
        return {"subject": f"version {number} of {self.scope.track.version.dataset.title}"} if number else {}

    def get_success_url(self, result: Track) -> str:
        return self.scope.challenge.get_manage_url()


@page("mending/boards.html", allow=owner)
def boards(scope: VersionScope) -> Context:
    version = scope.version
    if version.status == Version.Status.IMPORTING:
        return {"job": queue.latest(queue.IMPORT, version.pk), "polls": True}
    if not version.is_imported or selectors.later_version(version):
        return {"later": selectors.later_version(version)}
    found = api.preview_boards.perform(scope, None)
    successors = [successor_of(preview.track, version) for preview in found]
    oldest = min((preview.track.version.number for preview in found), default=version.number)
    return {
        "previews": list(zip(found, successors, strict=True)),
        "polls": any(preview.waiting for preview in found),
        "outdated": services.is_outdated(version),
        "from_votes": version.dataset.versions.filter(number__gt=oldest, holds=Version.Holds.MENDS).exists(),
    }
