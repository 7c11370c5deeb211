"""Drafts that build on the version before: from labels alone, from decisions on suspects, or with new images."""

from dataclasses import replace

import msgspec

from flawboard_eval.datasets.audit import decisions, remedies
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.findings import EXCLUDE, EXCLUDED, Decision
from flawboard_eval.datasets.revising import label_files, relabelling
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.datasets.splitting.assignment import AssignedDataset
from flawboard_eval.datasets.splitting.history import History
from flawboard_eval.io.tree import Entry
from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused
from flawboard_site.datasets.models import Image, Version
from flawboard_site.datasets.selectors import lineage
from flawboard_site.datasets.selectors.samples import base_of
from flawboard_site.files import store

SPLITTING = ("open", "hide", "keep_names", "hold_out")  # Options that hold as the version before had them.


def base_for(version: Version) -> Base:
    previous = version.earlier.last()
    assert previous
    plan = version.options
    changed = any(getattr(plan, name) != getattr(previous.options, name) for name in SPLITTING)
    if changed or plan.resplit or plan.parts:
        raise Refused(
            "A version that builds on the one before keeps its splits, parts and names. "
            "Leave those options as they were, or import the whole dataset again."
        )
    return base_of(previous)


def relabelled(
    version: Version, source: list[Entry], earlier: list[Decision], progress: Progress
) -> tuple[Prepared, AssignedDataset]:
    base = base_for(version)
    progress("Reading labels", 0, 0)
    if version.holds == Version.Holds.MENDS:
        assert version.source
        plan = decisions.inherit(version.options, earlier, base.dataset, {})
        plan = msgspec.structs.replace(plan, remap={}, drop=())  # Those were applied when the files were read.
        change = relabelling.decode(version.source.path.read_bytes())
    else:
        given = label_files.read_labels(source, base, version.options.hints)
        plan = decisions.inherit(version.options, earlier, given, {})
        given = remedies.apply_by_name(given, msgspec.structs.replace(plan, exclude=()))
        change = relabelling.match_labels(given, base)
    history = History(subsets=lineage.all_classes(version))
    return relabelling.relabel(base, change, plan, history, store.write, progress)


def exclusions(version: Version, prepared: Prepared) -> list[Decision]:
    """One for each image of the version before that is left out, so that it stays out of a later import too."""
    kept = {prepared.recorded_paths.get(path) for path in prepared.inspections}
    photos = {inspection.sha256 for inspection in prepared.inspections.values()}
    rows = Image.objects.filter(split__version=version.earlier.last()).values_list("origin", "visible", "visible__size")
    return [
        Decision(EXCLUDED, EXCLUDE, origin, sha256, size, has_copy=sha256 in photos)
        for origin, sha256, size in rows.iterator()
        if origin not in kept
    ]


def under_present_paths(history: History, prepared: Prepared) -> History:
    """Of two identical pictures, only its path says which had which id."""
    present = {origin: path for path, origin in prepared.recorded_paths.items()}
    images = [replace(image, origin=present.get(image.origin, image.origin)) for image in history.earlier_images]
    return replace(history, earlier_images=images)
