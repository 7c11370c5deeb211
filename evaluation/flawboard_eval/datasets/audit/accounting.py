"""Keep the files' roles true through the audit, and raise the pictures that have none."""

from dataclasses import replace
from fnmatch import fnmatchcase

import msgspec

from flawboard_eval.datasets.findings import EXCLUDE, Finding
from flawboard_eval.datasets.model import MODALITIES, Dataset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import FileRole, Role

UNEXPLAINED = "unexplained-picture"
EXCLUDED_FILE = FileRole(Role.LEFT_OUT, "They were excluded, or their photos cannot be read.")


def unexplained(dataset: Dataset, plan: Plan) -> tuple[list[Finding], Plan]:
    """A finding for each unexplained picture, and the plan without the exclusions that are only about those.

    These findings name files and not images, so they stay apart from those whose remedies change the samples.
    """
    findings = []
    used = set()
    for path, (role, reason) in dataset.roles.items():
        if role is Role.UNEXPLAINED:
            finding = Finding(UNEXPLAINED, path, detail=reason)
            patterns = {pattern for pattern in plan.exclude if fnmatchcase(f"/{path}", f"*/{pattern}")}
            used |= patterns
            remedy = EXCLUDE if patterns else plan.remedy_for(finding)
            inherited = bool(remedy) and not patterns and UNEXPLAINED not in plan.remedies
            findings.append(msgspec.structs.replace(finding, remedy=remedy, inherited=inherited))
    rest = tuple(pattern for pattern in plan.exclude if pattern not in used or _names_an_image(pattern, dataset))
    return findings, msgspec.structs.replace(plan, exclude=rest)


def _names_an_image(pattern: str, dataset: Dataset) -> bool:
    return any(sample.is_called(pattern) for sample in dataset.samples)


def with_final_roles(dataset: Dataset, unexplained: list[Finding]) -> Dataset:
    """With those findings, and with every picture that no image keeps marked as left out."""
    kept = {file.path for sample in dataset.samples for kind, file in sample.files.items() if kind in MODALITIES}
    gone = {finding.path for finding in unexplained if finding.remedy}
    handed_out = (Role.PHOTO, Role.THERMAL, Role.RANGE)
    gone |= {path for path, (role, _) in dataset.roles.items() if role in handed_out and path not in kept}
    roles = dataset.roles | dict.fromkeys(gone, EXCLUDED_FILE)
    return replace(dataset, roles=roles, findings=[*unexplained, *dataset.findings])
