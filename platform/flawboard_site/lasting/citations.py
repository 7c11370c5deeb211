"""BibTeX for a result and for a frozen board, and the Markdown that shows its badge."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.urls import reverse

from flawboard_eval.reports import latex
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall, Provenance
from flawboard_site.lasting.selectors.records import EntryRecord, EntryResult
from flawboard_site.web.templatetags import figure

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")  # BibTeX's own macros.


@dataclass(frozen=True)
class Citation:
    url: str
    badge_url: str
    bibtex: str

    @property
    def badge_markdown(self) -> str:
        return f"[![Result]({self.badge_url})]({self.url})"


def cite_result(record: EntryRecord, result: EntryResult, origin: str) -> Citation:
    provenance = result.scoring.provenance
    score = result.figures[0]
    name = record.method or f"Entry {result.entry_id}"
    texts = {
        "author": record.team_name,
        "title": f"{name}: {score.label} {figure(score.value)} on {provenance.challenge}, {provenance.track}",
        "note": _scored_on(provenance, result.part),
    }
    key = f"{record.entry.phase.track.challenge.slug}-entry-{result.entry_id}-{result.number}"
    url = origin + result.address
    return Citation(url, origin + result.badge_address, _bibtex(key, texts, result.recorded_at, url))


def cite_board(board: FrozenBoard, origin: str) -> Citation:
    provenance = board.scoring.provenance
    texts = {
        "author": provenance.challenge,
        "title": f"{provenance.track}: final board of {provenance.phase}, edition {board.edition}",
        "note": f"Ranked by {provenance.metric}. {_scored_on(provenance, board.part)}",
    }
    key = "-".join(map(str, board.url_arguments))
    url = origin + board.get_absolute_url()
    badge_url = origin + reverse("frozen_board_badge", args=board.url_arguments)
    return Citation(url, badge_url, _bibtex(key, texts, board.created_at, url))


def cite_overall(board: FrozenOverall, origin: str) -> Citation:
    sources = board.boards.select_related("scoring").order_by("phase__track")
    tracks = [
        f"{source.scoring.provenance.track}: {_scored_on(source.scoring.provenance, source.part)}" for source in sources
    ]
    texts = {
        "author": board.title,
        "title": f"Final overall board, edition {board.edition}",
        "note": ". ".join([f"{board.rule} over the tracks", *tracks]),
    }
    key = f"{board.challenge.slug}-overall-{board.edition}"
    url = origin + board.get_absolute_url()
    badge_url = origin + reverse("frozen_overall_badge", args=[board.challenge.slug, board.edition])
    return Citation(url, badge_url, _bibtex(key, texts, board.created_at, url))


def _scored_on(provenance: Provenance, part: str) -> str:
    labels = ", with open labels" if provenance.open_labels else ""
    data = f"{provenance.dataset}, version {provenance.version}, {provenance.split} split, {part} part{labels}"
    return f"{data}. Flawboard scorer {provenance.scorer_version}"


def _bibtex(key: str, texts: dict[str, str], when: datetime, url: str) -> str:
    """Double braces keep a team's name whole, and a title's letter case."""
    day = when.astimezone(UTC)
    fields = {name: "{{" + _bibtex_text(text) + "}}" for name, text in texts.items()}
    fields |= {"year": str(day.year), "month": MONTHS[day.month - 1], "url": "{" + url + "}"}
    lines = [f"  {name} = {value}," for name, value in fields.items()]
    return "\n".join([f"@misc{{{key},", *lines, "}"])


def _bibtex_text(text: str) -> str:
    """BibTeX counts a brace even after a backslash, so one alone would swallow the rest of the file."""
    escaped = latex.escape(text).replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")
    # It takes a group that begins with a command for one accented letter, and would lower the case of all of it.
    return "{}" + escaped if escaped.startswith("\\") else escaped
