"""Which entry stands for each team."""

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.submissions.entries import Entry, finals_among, group_by_team


def standing_entries(entries: list[Entry], phase: Phase) -> dict[str, list[Entry]]:
    """For each part, each team's best entry, in order of rank. On the private part only its finals count."""
    boards: dict[str, list[Entry]] = {PUBLIC: [], PRIVATE: []}
    for team_entries in group_by_team(entries):
        finals = finals_among(team_entries, phase.final_entries)
        scored = [entry for entry in team_entries if entry.ranking_value is not None]
        public = [entry for entry in scored if entry.part == PUBLIC and not entry.withheld]
        private = [entry for entry in scored if entry.part == PRIVATE and entry.submission in finals]
        boards[PUBLIC] += _best_first(public)[:1]
        boards[PRIVATE] += _best_first(private)[:1]
    return {part: _best_first(board) for part, board in boards.items()}


def _best_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.order)
