"""An audit's findings as people read them: one entry for each check and outcome."""

from collections import defaultdict

import msgspec

from flawboard_eval.datasets.findings import CHECKS, Finding

EXAMPLES = 20


class FindingExample(msgspec.Struct, frozen=True):
    path: str
    detail: str


class FindingSummary(msgspec.Struct, frozen=True):
    check: str
    title: str
    count: int
    blocks: bool
    outcome: str
    remedies: list[str]  # Those that can still be chosen.
    labels: list[str]  # The classes that it is about.
    examples: list[FindingExample]


def summarise(findings: list[Finding], examples: int = EXAMPLES) -> list[FindingSummary]:
    """Those that block come first."""
    position = {check: index for index, check in enumerate(CHECKS)}
    groups: dict[tuple[bool, int, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[not finding.blocks, position[finding.check], finding.outcome].append(finding)
    return [_summary(groups[key], examples) for key in sorted(groups)]


def _summary(findings: list[Finding], examples: int) -> FindingSummary:
    first = findings[0]
    check = CHECKS[first.check]
    return FindingSummary(
        check=first.check,
        title=check.title,
        count=len(findings),
        blocks=first.blocks,
        outcome=first.outcome,
        remedies=[] if first.remedy else list(check.remedies),
        labels=sorted({finding.label for finding in findings if finding.label}),
        examples=[FindingExample(finding.path, finding.detail or finding.label) for finding in findings[:examples]],
    )
