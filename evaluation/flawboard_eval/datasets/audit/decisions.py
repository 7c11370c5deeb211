"""The owner's remedies file by file, so that the next version can inherit those whose file is unchanged."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

import msgspec

from flawboard_eval.datasets.audit.accounting import UNEXPLAINED
from flawboard_eval.datasets.findings import (
    CHOSEN_LAYOUT,
    CHOSEN_ROLE,
    DROP,
    EDITED,
    EXCLUDE,
    EXCLUDED,
    REMAP,
    Decision,
    Finding,
)
from flawboard_eval.datasets.model import VISIBLE, Dataset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused


def files_by_path(dataset: Dataset, entries: Iterable[Entry]) -> dict[str, Entry]:
    """The file behind each path that a finding can name: an image's photo, or any file by its own path."""
    photos = {sample.path: sample.files[VISIBLE] for sample in dataset.samples if VISIBLE in sample.files}
    return {entry.path: entry for entry in entries} | photos


def sha256_of(file: Entry) -> str:
    """Empty for a file that cannot be read, which is then known by its path alone."""
    try:
        return hashlib.sha256(file.read()).hexdigest()
    except Refused:
        return ""


def decisions_of(findings: Iterable[Finding], plan: Plan, files: Mapping[str, Entry], kept: Set[str]) -> list[Decision]:
    """What the plan decided in an import. `kept` holds the SHA-256s of the photos that stayed."""
    decisions = [Decision(EDITED, REMAP, name, detail=target) for name, target in plan.remap.items()]
    for finding in findings:
        if finding.check == EDITED and finding.path not in plan.remap:
            decisions.append(Decision(EDITED, DROP, finding.path))
        elif finding.check == EXCLUDED:
            decisions.append(_about(finding, EXCLUDE, files.get(finding.path), kept))
        # Other findings of an excluded image are marked as remedied too, though nobody chose that.
        elif finding.remedy and (finding.remedy == plan.remedy_for(finding) or finding.check == UNEXPLAINED):
            decisions.append(_about(finding, finding.remedy, files.get(finding.path), kept))
    return list(dict.fromkeys(decisions))


def _about(finding: Finding, remedy: str, file: Entry | None, kept: Set[str]) -> Decision:
    # The detail tells one label of an image from another, and stands for the content where there is no file.
    detail = finding.detail if finding.instance is not None or file is None else ""
    if file is None:
        return Decision(finding.check, remedy, finding.path, detail=detail)
    sha256 = sha256_of(file)
    has_copy = finding.check == EXCLUDED and sha256 in kept
    return Decision(finding.check, remedy, finding.path, sha256, file.size, detail, has_copy)


def inherit(plan: Plan, earlier: Iterable[Decision], dataset: Dataset, files: Mapping[str, Entry]) -> Plan:
    """The plan with those earlier decisions that still apply. Its own choices come first."""
    classes = {category.name for subset in dataset.subsets for category in subset.classes}
    undecided = classes - set(plan.remap) - set(plan.drop)
    remap = dict(plan.remap)
    drop = list(plan.drop)
    inherited: dict[str, list[Decision]] = defaultdict(list)
    by_content: dict[str, list[Decision]] = defaultdict(list)
    for decision in earlier:
        if decision.check in (CHOSEN_ROLE, CHOSEN_LAYOUT):
            continue  # These were needed before the files could be read.
        if decision.sha256:
            by_content[decision.sha256].append(decision)
        elif decision.check != EDITED:
            inherited[decision.path].append(decision)
        elif decision.path in undecided:
            inherited[decision.path].append(decision)
            if decision.remedy == REMAP:
                remap[decision.path] = decision.detail
            else:
                drop.append(decision.path)
    sizes = {decision.size for decisions in by_content.values() for decision in decisions}
    for path, file in files.items():
        if file.size in sizes:  # Most files need not be read.
            same = by_content.get(sha256_of(file), [])
            inherited[path] += [decision for decision in same if decision.path == path or not decision.has_copy]
    return msgspec.structs.replace(plan, remap=remap, drop=tuple(drop), inherited=dict(inherited))
