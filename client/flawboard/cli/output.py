"""What the commands print. Results go to standard output; progress and warnings go to standard error."""

import json
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, TextIO

from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard.connection import Json

_kept_for_json: list[TextIO] = []  # Standard output, while `only_json` has taken it away from `print`.


@contextmanager
def only_json() -> Iterator[None]:
    """Whatever else is printed, such as terms, a question or a library's log, goes to standard error."""
    _kept_for_json.append(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _kept_for_json.pop()


def as_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False), file=_kept_for_json[-1] if _kept_for_json else None)


def result(value: object, wants_json: bool, in_words: str) -> None:
    """A result that takes a sentence or two."""
    if wants_json:
        as_json(value)
    else:
        print(in_words)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def prose(text: str) -> None:
    """Someone's text, line by line, without the characters that would control a terminal."""
    print(*(brief(line, len(line)) for line in text.splitlines()), sep="\n", flush=True)


def cell_text(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:.4f}" if isinstance(value, float) else brief(value, 60)


def span(ends: Sequence[float] | None) -> str:
    return f"{ends[0]:.4f} to {ends[1]:.4f}" if ends else ""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns, which survive a pipe. Names are users' text, so they are stripped of control characters."""
    lines = [list(header)]
    lines += [list(map(cell_text, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def scores(metrics: Mapping[str, float | None], intervals: Mapping[str, Sequence[float] | None]) -> None:
    table(
        ["Metric", "Value", "95% interval"], ([key, value, span(intervals.get(key))] for key, value in metrics.items())
    )
    from flawboard_eval.scoring.metrics import OWN_THRESHOLD
    from flawboard_eval.scoring.task import TASKS

    with_own_threshold = {metric.key for task in TASKS.values() for metric in task.declared if metric.chooses_threshold}
    if keys := [key for key in metrics if key in with_own_threshold]:
        note(f"{', '.join(keys)}: {OWN_THRESHOLD}")


def advice(warnings: Iterable[str], counts: Mapping[str, int]) -> None:
    if counts:
        note("Read: " + ", ".join(f"{count:,} {brief(name, 40)}" for name, count in list(counts.items())[:50]))
    for warning in warnings:
        note(f"Warning: {warning}")


def roles(rows: Sequence[Json], stream: TextIO | None = None) -> None:
    """What the files of each folder were taken for, and how to settle those that are unexplained."""
    folders = [brief(row["folder"] or ".", 70) for row in rows]
    width = max(map(len, ("Folder", *folders)))
    print(f"{'Folder':{width}}  {'Role':11}  {'Files':>7}  For example", file=stream)
    for folder, row in zip(folders, rows, strict=True):
        examples = ", ".join(brief(path.rpartition("/")[2], 40) for path in row["examples"][:2])
        reason = f"  ({brief(row['reason'], 200)})" if row["reason"] else ""
        print(f"{folder:{width}}  {row['role']:11}  {row['count']:7,}  {examples}{reason}", file=stream)
    unexplained = [pattern for row in rows for pattern in row["patterns"]]
    if unexplained:
        print("\nSay what the unexplained pictures are: photos, masks, thermal, range or leave-out.", file=stream)
    for pattern in unexplained[:10]:
        print(f"    --role {shlex.quote(f'{brief(pattern, 300)}=leave-out')}", file=stream)


def findings(found: Sequence[Json], stream: TextIO | None = None) -> None:
    for finding in found:
        print(
            f"{'BLOCKS ' * finding['blocks']}{finding['title']}: {finding['count']:,}. {finding['outcome']}",
            file=stream,
        )
        for example in finding["examples"][: 3 if finding["blocks"] else 1]:
            print(f"    {brief(example['path'], 200)}  {brief(example['detail'], 300)}".rstrip(), file=stream)
        for remedy in finding["remedies"] if finding["blocks"] else ():
            option = (
                f"--remap '{finding['labels'][0]}=CLASS'"
                if remedy == "remap"
                else f"--remedy {finding['check']}={remedy}"
            )
            print(f"    To {remedy.replace('-', ' ')}: {option}", file=stream)


def require_unblocked(folders: Sequence[Json], found: Sequence[Json], next_step: str) -> None:
    blocked = any(finding["blocks"] for finding in found)
    if blocked:
        roles(folders, sys.stderr)
        note("")
    findings(found, sys.stderr)
    if blocked:
        raise Refused(f"The audit blocks this import. {next_step}")


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line every few seconds."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(stage: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > 5:
                last = time.monotonic()
                note(f"{stage}: {done / total:.0%}" if total else f"{stage}…")

        yield log
        return
    from rich import console, markup
    from rich import progress as bars

    with bars.Progress(console=console.Console(stderr=True), transient=True) as shown:
        current: dict[str, bars.TaskID] = {}  # The stage that has a bar.

        def show(stage: str, done: int, total: int) -> None:
            if stage not in current:
                if current:
                    _, ended = current.popitem()
                    shown.remove_task(ended)
                current[stage] = shown.add_task(markup.escape(stage), total=total or None)
            shown.update(current[stage], completed=done)

        yield show
