"""All the leads of one challenge."""

from dataclasses import dataclass, field

import msgspec
from django.conf import settings

from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.integrity.inspecting import Findings, request_inspection, state_of
from flawboard_site.integrity.leads import Lead, in_order
from flawboard_site.integrity.models import Inspection
from flawboard_site.integrity.selectors.accounts import shared_address_leads
from flawboard_site.integrity.selectors.entries import leads_from
from flawboard_site.integrity.selectors.score_gaps import score_gap_leads


@dataclass
class Overview:
    address_days: int
    leads: list[Lead] = field(default_factory=list)
    compared: int = 0
    unreadable: int = 0
    pending: bool = False
    faults: list[str] = field(default_factory=list)


def refresh_overview(challenge: Challenge) -> Overview:
    """What has been found so far. Where entries have changed since, a new comparison is queued."""
    overview = Overview(settings.ADDRESS_DAYS, list(shared_address_leads(challenge)))
    inspections = {row.phase_id: row for row in Inspection.objects.filter(phase__track__challenge=challenge)}
    for phase in Phase.objects.filter(track__challenge=challenge).select_related("track__version"):
        state = state_of(phase)
        if not state:
            continue
        inspection = inspections.get(phase.pk)
        if inspection is None or inspection.state != state:
            if fault := request_inspection(phase):
                overview.faults.append(f"The entries of {phase.track.title}, {phase.title} were not compared. {fault}")
            else:
                overview.pending = True
        findings = msgspec.convert(inspection.findings, Findings) if inspection else Findings()
        overview.leads += [*leads_from(findings, phase), *score_gap_leads(phase)]
        overview.compared += findings.compared
        overview.unreadable += findings.unreadable
    overview.leads = in_order(overview.leads)
    return overview
