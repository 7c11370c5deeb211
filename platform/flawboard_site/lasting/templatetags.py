"""What a track's board, which is a lower subject's page, shows of this one."""

from django import template

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.lasting.access import visible_editions, visible_overall_editions
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall, RecordedFigure
from flawboard_site.lasting.selectors.records import BoardRecord, BoardRow, board_record_of

ROWS_BESIDE = 10

register = template.Library()


@register.simple_tag
def latest_edition(phase: Phase, viewer: Viewer) -> FrozenBoard | None:
    return visible_editions(viewer, phase).last() if phase.has_ended else None


@register.simple_tag
def latest_overall_edition(challenge: Challenge, viewer: Viewer) -> FrozenOverall | None:
    return visible_overall_editions(viewer, challenge).last()


@register.simple_tag
def final_board_before(phase: Phase, viewer: Viewer) -> BoardRecord | None:
    """The top of the frozen board that a permanent phase follows."""
    if not phase.permanent:
        return None
    final = phase.track.phases.filter(split=phase.split_id, pk__lt=phase.pk).last()
    board = latest_edition(final, viewer) if final else None
    return board_record_of(board, viewer, size=ROWS_BESIDE) if board else None


@register.filter
def value_in(column: RecordedFigure, row: BoardRow) -> float | None:
    """An entry has the columns that its board had when it was recorded."""
    return next((figure.value for figure in row.figures if figure.key == column.key), None)
