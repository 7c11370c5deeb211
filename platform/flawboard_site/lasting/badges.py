"""Small SVG pictures of a result, for a README."""

from unicodedata import east_asian_width

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.text import Truncator

from flawboard_site.lasting.models import FrozenBoard, FrozenOverall
from flawboard_site.lasting.selectors.records import EntryResult, Validity
from flawboard_site.web.templatetags import figure

ACCENT, GREY = "#4f46e5", "#6b6d7c"
LONGEST_TEXT = 60
LETTER_WIDTH, PADDING = 6.4, 8  # In pixels.


def of_result(result: EntryResult) -> HttpResponse:
    provenance = result.scoring.provenance
    score = result.figures[0]
    remarks = [result.part]
    if provenance.open_labels:
        remarks.append("open labels")
    if result.is_superseded:
        remarks.append("since rescored")
    message = f"{score.label} {figure(score.value)} ({', '.join(remarks)})"
    return _badge(f"{provenance.challenge} · {provenance.track}", message, GREY if result.is_superseded else ACCENT)


def of_void_entry(challenge_title: str, validity: Validity) -> HttpResponse:
    return _badge(challenge_title, validity.value, GREY)


def of_board(board: FrozenBoard) -> HttpResponse:
    provenance = board.scoring.provenance
    return _badge(f"{provenance.challenge} · {provenance.track}", f"final board, edition {board.edition}", ACCENT)


def of_overall(board: FrozenOverall) -> HttpResponse:
    return _badge(board.title, f"final overall board, edition {board.edition}", ACCENT)


def _badge(label: str, message: str, colour: str) -> HttpResponse:
    label = Truncator(label).chars(LONGEST_TEXT)
    label_length, message_length = _length(label), _length(message)
    divide = label_length + 2 * PADDING
    context = {
        "label": label,
        "message": message,
        "colour": colour,
        "padding": PADDING,
        "label_length": label_length,
        "message_length": message_length,
        "divide": divide,
        "width": divide + message_length + 2 * PADDING,
    }
    return HttpResponse(render_to_string("lasting/badge.svg", context), "image/svg+xml")


def _length(text: str) -> int:
    """An estimate, to which the picture stretches the text in whichever font the reader has."""
    return round(LETTER_WIDTH * sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text))
