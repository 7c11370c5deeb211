"""A vendor's copy of the decision report. It is made from that entry alone, so nothing in it depends on a rival."""

from msgspec.structs import replace

from flawboard_eval.decisions.report import EntryFigures, ThresholdSource
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.models import Split
from flawboard_site.decisions.queries import CopyQuery, DecisionQuery
from flawboard_site.decisions.selectors import Decision, decision_for
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.timing import SIGNIFICANT_DIGITS, coarse
from flawboard_site.web.errors import Withdrawn, Withheld

ROUNDED = f"A chosen threshold is given to {SIGNIFICANT_DIGITS} significant digits, since the images are withheld."


def picture_refusal(split: Split) -> Refused | None:
    """Why no team may be given this split's images, whatever the organizer asks for."""
    if split.withheld:
        return Withheld("These images are withheld, so no copy shows or names them.")
    if split.version.withdrawn_at:
        return Withdrawn("The dataset's owners have withdrawn these images, so no copy shows or names them.")
    return None


def vendor_copy(submission: Submission, viewer: Viewer, handed: CopyQuery) -> Decision:
    phase = submission.phase
    if not handed.figures:
        raise Refused(
            "A copy tells the team what the site keeps from it: its figures on the judged images, and your line's "
            "costs. Choose to hand over the figures."
        )
    if handed.pictures and (refusal := picture_refusal(phase.split)):
        raise refusal
    report = decision_for(phase, viewer, DecisionQuery(entries=[submission.pk])).report
    (entry,) = report.entries
    caveats = report.caveats
    # A model that has seen withheld images can write them into the digits of its scores.
    if phase.split.withheld and entry.threshold_source != ThresholdSource.DECLARED:
        entry = replace(entry, threshold=coarse(entry.threshold))
        caveats = [ROUNDED, *caveats]
    return Decision(phase, replace(report, entries=[_cut_down(entry, handed)], recommendation=None, caveats=caveats))


def _cut_down(entry: EntryFigures, handed: CopyQuery) -> EntryFigures:
    """The rates at other thresholds always go: beside the team's own scores, they would read out the labels."""
    return replace(
        entry,
        latency=entry.latency and replace(entry.latency, p95_ms=coarse(entry.latency.p95_ms)),
        classes=entry.classes if handed.breakdowns else [],
        slices=entry.slices if handed.breakdowns else [],
        misses=entry.misses if handed.pictures else [],
        operating_points=[],
    )
