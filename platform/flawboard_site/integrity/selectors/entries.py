"""Leads from the stored comparison of a phase's entries."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from django.template.defaultfilters import pluralize

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.integrity.copies import Copies, Excuse
from flawboard_eval.integrity.probing import Probing, Step
from flawboard_site.challenges.models import Phase
from flawboard_site.integrity.inspecting import Findings
from flawboard_site.integrity.leads import CitedEntry, Kind, Lead, Level
from flawboard_site.submissions.models import Evaluation

EXCUSES = {
    Excuse.BASELINE: "They are those of your own baseline, which anyone can run.",
    Excuse.CONSTANT: "They give nearly every image the same answer, as the sample submission does.",
    Excuse.CROWD: "What so many teams share is usually a public baseline.",
    Excuse.COMMON: "They hold little that sets them apart from other teams' entries, or from the right answers.",
}
SAME_SOURCE = "The teams may have run the same public code, or someone may have moved from one team to the other."


def cited_entries(phase: Phase, submission_ids: Iterable[int]) -> dict[int, CitedEntry]:
    """By id. One that has been erased is missing."""
    evaluations = Evaluation.objects.filter(submission__in=set(submission_ids), scoring_key=phase.scoring_key)
    scores = {}
    submissions = {}
    for evaluation in evaluations.select_related("submission__team").defer("resampled", "intervals", "subsets"):
        scores[evaluation.submission_id, evaluation.part] = evaluation.metrics.get(phase.track.metric)
        submissions[evaluation.submission_id] = evaluation.submission
    return {
        id: CitedEntry(submission, scores.get((id, PUBLIC)), scores.get((id, PRIVATE)))
        for id, submission in submissions.items()
    }


def leads_from(findings: Findings, phase: Phase) -> Iterator[Lead]:
    """The findings may be older than a merge or an erasure."""
    ids = [id for copies in findings.copies for id in copies.entries]
    ids += [id for probing in findings.probing for step in probing.steps for id in (step.earlier, step.entry)]
    cited = cited_entries(phase, ids)
    for copies in findings.copies:
        entries = [cited[id] for id in sorted(copies.entries) if id in cited]
        if len({entry.submission.team_id for entry in entries}) > 1:
            yield _copies_lead(copies, entries, phase)
    for probing in findings.probing:
        if all(step.entry in cited and step.earlier in cited for step in probing.steps):
            yield _probing_lead(probing, cited, phase)


def _copies_lead(copies: Copies, entries: list[CitedEntry], phase: Phase) -> Lead:
    if len({entry.submission.file_id for entry in entries}) == 1:
        title, evidence = "The same file", f"{len(entries):,} teams sent the same file, byte for byte."
    elif copies.identical:
        title, evidence = (
            "The same predictions",
            f"The files of {len(entries):,} teams differ, but score alike on every image.",
        )
    else:
        title = "Nearly the same predictions"
        evidence = f"The scores and mistakes of these entries are {copies.likeness:.1%} alike."
    if copies.outsider_likeness is not None:
        evidence += (
            f" The nearest entry of any other team is {max(copies.outsider_likeness, 0):.1%} alike, and differs "
            f"on {copies.own_images:,} images where these make a mistake or give an unusual score."
        )
    level = Level.HIGH if copies.is_strong else Level.MEDIUM
    return Lead(
        kind=Kind.COPIES,
        level=Level.LOW if copies.excuse else level,
        strength=copies.strength,
        title=title,
        evidence=evidence,
        explanations=EXCUSES[copies.excuse] if copies.excuse else SAME_SOURCE,
        phase=phase,
        entries=entries,
    )


def _probing_lead(probing: Probing, cited: dict[int, CitedEntry], phase: Phase) -> Lead:
    entries = {step.earlier: cited[step.earlier] for step in probing.steps}
    entries |= {step.entry: replace(cited[step.entry], note=_described(step)) for step in probing.steps}
    most = max(step.changed for step in probing.steps)
    return Lead(
        kind=Kind.PROBING,
        level=Level.HIGH if probing.is_strong else Level.MEDIUM,
        strength=len(probing.steps),
        title="Entries that differ in a few images",
        evidence=(
            f"{len(probing.steps):,} of this team's {probing.entries:,} entries differ from an earlier one in at most "
            f"{most:,} of the {probing.images:,} scored images. The change of the public score can tell their labels."
        ),
        explanations="Tuning a rule that touches only a few images looks the same.",
        phase=phase,
        entries=[entries[id] for id in sorted(entries)],
    )


def _described(step: Step) -> str:
    names = ", ".join(step.examples) + (", …" if step.changed > len(step.examples) else "")
    return f"Differs from #{step.earlier} in {step.changed:,} image{pluralize(step.changed)}: {names}"
