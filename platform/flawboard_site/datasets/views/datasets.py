from typing import Any

from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode

from flawboard_eval.datasets.findings import REMEDIES
from flawboard_eval.datasets.roles import Role
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.datasets import charts
from flawboard_site.datasets.access import (
    has_accepted,
    keeps_secrets_of,
    owns,
    sees_labels,
    visible_datasets,
    visible_versions,
    withdrawal,
)
from flawboard_site.datasets.api.content import get_image, get_statistics, list_images, package_for
from flawboard_site.datasets.models import Audit, Version
from flawboard_site.datasets.selectors import changes, gallery
from flawboard_site.datasets.serializers.datasets import DownloadQuery, ImageQuery
from flawboard_site.datasets.services import role_examples, versions
from flawboard_site.datasets.services.packages import class_rows
from flawboard_site.jobs import queue
from flawboard_site.web.pages import page, paged, query
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import DATASET, IMAGE, SPLIT, TRACK, VERSION, Scope, sees_split

ROLE_ROWS = 12  # Further folders are folded away.
ROLE_CHOICES = {
    Role.PHOTO: "Photos",
    Role.MASK: "Masks",
    Role.THERMAL: "Thermal",
    Role.RANGE: "Range",
    Role.LEFT_OUT: "Leave out",
}


def header(scope: Scope, shown: Version | None) -> Values:
    dataset, viewer = scope.dataset, scope.viewer
    return {
        "dataset": dataset,
        "version": shown,
        "splits": list(shown.splits.all()) if shown else [],
        "owns": owns(viewer, dataset),
        "keeps_secrets": keeps_secrets_of(viewer, dataset),
        "accepted": has_accepted(viewer, dataset),
    }


@page("datasets/", "datasets/list.html")
def datasets(scope: Scope) -> Values:
    shown = paged(scope, visible_datasets(scope.viewer).order_by("-id"), 12)
    published = visible_versions(scope.viewer).filter(dataset__in=list(shown), status=Version.Status.PUBLISHED)
    latest = {one.dataset_id: one for one in published.select_related("dataset").order_by("number")}
    cards = [
        (one, latest.get(one.pk), one.pk in latest and gallery.cover_of(scope.viewer, latest[one.pk], 2))
        for one in shown
    ]
    return {"cards": cards, "page": shown}


@page(DATASET, "datasets/card.html")
def dataset(scope: Scope) -> Values:
    seen = list(
        visible_versions(scope.viewer).filter(dataset=scope.dataset).select_related("dataset").order_by("-number")
    )
    latest = next((one for one in seen if one.status == Version.Status.PUBLISHED), None)
    return header(scope, latest) | {
        "versions": seen,
        "cover": latest and gallery.cover_of(scope.viewer, latest, 8),
        "classes": class_rows(latest) if latest else [],
        "challenges": visible_challenges(scope.viewer).filter(tracks__version__dataset=scope.dataset).distinct(),
    }


@page(VERSION, "datasets/version.html")
def version(scope: Scope) -> Values:
    context = header(scope, scope.version)
    if scope.version.status == Version.Status.IMPORTING:
        return context | {"job": queue.latest(queue.IMPORT, scope.version.pk)}
    statistics = get_statistics(scope, {})
    audit = Audit.objects.filter(version=scope.version).first() if context["keeps_secrets"] else None
    return (
        context
        | {
            "measures": charts.MEASURES.values(),
            "tests": charts.by_pair(statistics["comparisons"]),
            "summary": statistics["splits"],
            "figures": charts.laid_out(statistics["splits"]),
        }
        | (_audit(scope, audit) if audit else {})
    )


def _audit(scope: Scope, audit: Audit) -> Values:
    thumbnails = role_examples.addresses_for(scope.viewer, audit)
    roles = role_examples.table(audit, thumbnails)
    shown_at_once = max(ROLE_ROWS, sum(row.role is Role.UNEXPLAINED for row in roles))
    return {
        "audit": audit,
        "revisable": owns(scope.viewer, scope.dataset) and scope.version.status != Version.Status.PUBLISHED,
        "roles": roles[:shown_at_once],
        "more_roles": roles[shown_at_once:],
        "thumbnails": thumbnails,
        "pictured": role_examples.PICTURED,
        "role_choices": ROLE_CHOICES,
        "remedies": REMEDIES,
        "class_names": scope.version.class_names,
        "obstacle": versions.obstacle(scope.version, scope.viewer),
        "tallies": changes.summary(scope.version),
        "log": scope.version.events.select_related("actor"),
    }


@page(f"{SPLIT}images/", "datasets/images.html", sees_split)
def images(scope: Scope) -> Values:
    filters = query(scope, ImageQuery)
    return header(scope, scope.version) | {
        "split": scope.split,
        "labelled": sees_labels(scope.viewer, scope.split),
        "page": paged(scope, list_images(scope, filters), 48),
        "filters": filters,
        "sizes": ("small", "medium", "large"),
        "onward": f"?{urlencode(filters)}" if filters else "",
        "class_names": scope.version.class_names,
    }


@page(IMAGE, "datasets/image.html", sees_split)
def image(scope: Scope) -> Values:
    filtered = list_images(scope, query(scope, ImageQuery)).values_list("position", flat=True)
    here = scope.image.position
    steps = {"previous": filtered.filter(position__lt=here).last(), "next": filtered.filter(position__gt=here).first()}
    links = {
        way: reverse("image", kwargs=scope.names | {"image": position}, query=scope.request.GET)
        for way, position in steps.items()
        if position
    }
    return header(scope, scope.version) | get_image(scope, {}) | links | {"split": scope.split}


@page(f"{SPLIT}download/", "datasets/waiting.html", sees_split)
def download(scope: Scope) -> Any:
    """Sends a browser on to the archive, or holds it here until there is one."""
    if package_for(scope, scope.split, query(scope, DownloadQuery)).file:
        return redirect(reverse("api:download_split", kwargs=scope.names, query=scope.request.GET))
    return header(scope, scope.version) | {"split": scope.split}


@page(f"{TRACK}data/", "tracks/data.html")
def data(scope: Scope) -> Values:
    shown = scope.track.version
    return {
        "version": shown,
        "dataset": shown.dataset,
        "splits": shown.splits.all(),
        "classes": class_rows(shown),
        "accepted": has_accepted(scope.viewer, shown.dataset),
        "withdrawal": withdrawal(scope.viewer, shown),
        "one_class": scope.track.kind.one_class,
        "cover": gallery.cover_of(scope.viewer, shown, 4),
    }
