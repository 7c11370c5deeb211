"""Leads where a team's best public score is far better than the same entry's private one."""

from collections.abc import Iterator

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.integrity.score_gaps import Estimate, find_gaps
from flawboard_site.challenges.models import Phase
from flawboard_site.integrity.leads import Kind, Lead, Level
from flawboard_site.integrity.selectors.entries import cited_entries
from flawboard_site.submissions.models import Evaluation


def score_gap_leads(phase: Phase) -> Iterator[Lead]:
    metric = phase.track.shown[0]
    on_board = phase.standings.filter(part=PUBLIC).values("evaluation__submission")
    evaluations = Evaluation.objects.filter(submission__in=on_board, scoring_key=phase.scoring_key)
    estimates: dict[str, dict[int, Estimate]] = {PUBLIC: {}, PRIVATE: {}}
    for id, part, value, intervals in evaluations.values_list("submission", "part", "ranking_value", "intervals"):
        if value is not None and (ends := intervals.get(metric.key)):
            estimates[part][id] = Estimate(value, *sorted(metric.sign * end for end in ends))
    gaps = find_gaps(estimates[PUBLIC], estimates[PRIVATE])
    cited = cited_entries(phase, (gap.entry for gap in gaps))
    for gap in gaps:
        yield Lead(
            kind=Kind.SCORE_GAP,
            level=Level.MEDIUM,
            strength=gap.standard_errors,
            title="A public score far better than the private one",
            evidence=(
                f"Its {metric.label} is {gap.size:.4f} better on the public part, where the usual difference is "
                f"{gap.usual:.4f}. That is {gap.standard_errors:.1f} standard errors more."
            ),
            explanations="Choosing the best of many entries by their public scores does this too.",
            phase=phase,
            entries=[cited[gap.entry]],
        )
