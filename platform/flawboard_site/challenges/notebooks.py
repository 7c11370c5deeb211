"""A task's example script as a Jupyter notebook that is filled in for one track. It holds nothing of its reader."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from flawboard_eval.scoring.task import Example
from flawboard_site import EXAMPLE_FOLDER
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.challenges.splits import serves

CELL_MARK = re.compile(r"^# %%( \[markdown\])?\n", re.MULTILINE)  # As editors and Jupytext divide a script.
INTRODUCTION = """\
# {track}

This notebook needs Python 3.14 or later. First join the challenge and accept the dataset's terms
[on its site]({page}). The next two cells install the client and log you in, and are needed only once."""
LOGIN = 'import sys\n\n!"{{sys.executable}}" -m flawboard login {site} --challenge {challenge}'


@dataclass(frozen=True)
class Addresses:
    site: str
    page: str  # The track's Data tab.
    wheel: str  # The client's.


def example_for(track: Track, phase: Phase) -> Example | None:
    """Its task's, if the track gives teams all that the example needs."""
    example = track.kind.example
    if not example or phase.split.withheld or not track.submission_kind.has_sample:
        return None
    has_layout = not example.layout or example.layout in track.version.layouts
    return example if has_layout and "train" in _labelled_splits(track) else None


def notebook(example: Example, track: Track, phase: Phase, addresses: Addresses) -> str:
    slug = f"{track.challenge.slug}/{track.slug}"
    values = {
        "SITE": addresses.site,
        "TRACK": slug,
        "FOLDER": slug.replace("/", "-"),
        "VAL": "val" if "val" in _labelled_splits(track) else "train",
        "TEST": phase.split.name,
        "LAYOUT": example.layout,
    }
    script = filled_in((EXAMPLE_FOLDER / example.script).read_text(encoding="utf-8"), values)
    cells = [
        ("markdown", INTRODUCTION.format(track=slug, page=addresses.page)),
        ("code", f'%pip install "flawboard-client[scoring] @ {addresses.wheel}" {example.packages}'),
        ("code", LOGIN.format(site=addresses.site, challenge=track.challenge.slug)),
        *_cells_of(script),
    ]
    document = {
        "cells": [_cell(number, *cell) for number, cell in enumerate(cells, 1)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(document, indent=1)


def filled_in(script: str, values: Mapping[str, object]) -> str:
    """With other values for the constants that the script assigns. A comment beside one is kept."""

    def assignment(found: re.Match[str]) -> str:
        return f"{found[1]} = {values[found[1]]!r}{found[2] or ''}"

    return re.sub(rf"^({'|'.join(values)}) = .*?(  # .*)?$", assignment, script, flags=re.MULTILINE)


def _labelled_splits(track: Track) -> set[str]:
    """Which of `train` and `val` teams get with labels."""
    splits = track.version.splits.filter(name__in=("train", "val"))
    return {split.name for split in splits if not (split.secret or split.withheld) and serves(split, track.task)}


def _cells_of(script: str) -> list[tuple[str, str]]:
    """Each one's type and text."""
    before, *pieces = CELL_MARK.split(script)
    cells = [("code", before.strip())] if before.strip() else []
    for is_markdown, text in zip(pieces[::2], pieces[1::2], strict=True):
        if is_markdown:
            cells.append(("markdown", re.sub(r"^# ?", "", text, flags=re.MULTILINE).strip()))
        else:
            cells.append(("code", text.strip()))
    return cells


def _cell(number: int, kind: str, text: str) -> dict[str, object]:
    cell: dict[str, object] = {"id": f"cell-{number}", "cell_type": kind, "metadata": {}, "source": text}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell
