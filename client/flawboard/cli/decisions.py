"""The decision report: from local files, or from a site."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Classes, Colors, Metadata, Phase, Slug, Task, app, option, site
from flawboard.cli.tasks import CommandWithTaskOptions
from flawboard.installation import require_full_install, require_scoring
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard.connection import Json

Html = Annotated[Path | None, option("Write the report as one self-contained page.", metavar="FILE")]
Workbook = Annotated[Path | None, option("Write it as an Excel workbook.", metavar="FILE")]


@app.command(cls=CommandWithTaskOptions)
def compare(
    context: typer.Context,
    truth: Annotated[Path, typer.Argument(help="Labels: a file, folder or archive.")],
    predictions: Annotated[list[Path], typer.Argument(help="One for each entry, which is named after it.")],
    task: Task,
    line: Annotated[Path, option("The YAML file that describes the line.", metavar="FILE")],
    html: Html = None,
    workbook: Workbook = None,
    as_json: AsJson = False,
    threshold: Annotated[
        list[str] | None,
        option(
            "The threshold that an entry declares. Repeat for more. Unless all declare one, half of the images choose "
            "the thresholds and the other half judge them.",
            metavar="NAME=SCORE",
        ),
    ] = None,
    latency: Annotated[
        list[str] | None, option("An entry's measured 95th percentile. Repeat for more.", metavar="NAME=MS")
    ] = None,
    split: Annotated[str | None, option("By default test, or the only split.")] = None,
    classes: Classes = None,
    colors: Colors = None,
    metadata: Metadata = None,
    group_by: Annotated[
        str | None, option("Images that share a value in this column are a leak group.", metavar="COLUMN")
    ] = None,
) -> None:
    """Say what each entry would let through, reject and cost on a production line, and which to choose."""
    if html:
        require_full_install("--html")
    from flawboard_eval.decisions import offline
    from flawboard_eval.decisions.line import read_line
    from flawboard_eval.scoring.evaluation import load_truth

    described = read_line(line)
    entries = _named(predictions)
    thresholds, latencies = _numbers(threshold, entries), _numbers(latency, entries)
    with output.progress() as progress:
        progress("Reading the truth", 0, 0)
        compiled = load_truth(
            truth,
            task,
            split=split,
            classes=classes,
            colors=colors,
            metadata=metadata,
            group_by=group_by,
            **context.obj,
        )
        progress("Scoring", 0, 0)
        report = offline.compare(compiled, entries, described, thresholds=thresholds, latencies=latencies)
    title = brief(truth.resolve().name, 200)
    if html:
        from flawboard_site.decisions.standalone import decision_page

        pictures = offline.pictures_of(report, compiled, truth)
        html.write_text(decision_page(report, pictures, compiled.task, title), encoding="utf-8")
    if workbook:
        from flawboard_eval.decisions.workbook import workbook_of

        workbook.write_bytes(workbook_of(report, title))
    (output.as_json if as_json else _print_report)(report.as_dict())


def _named(paths: list[Path]) -> dict[str, Path]:
    """By the file's name without its ending, or by its path where two would be alike."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise Refused("The same predictions are given twice. Give each entry once.")
    stems = {path: path.resolve().name if path.is_dir() else path.stem for path in paths}
    uses = Counter(stems.values())
    return {brief(stem if uses[stem] == 1 else path, 1000): path for path, stem in stems.items()}


def _numbers(arguments: list[str] | None, entries: dict[str, Path]) -> dict[str, float]:
    """By the entry's name. Its file's name or path serves too."""
    names = {spelling: name for name, path in entries.items() for spelling in (str(path), name)}
    names |= {path.name: name for name, path in entries.items() if name == path.stem}
    numbers = {}
    for argument in arguments or ():
        name, _, number = argument.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            name = ""
        if not name:
            raise Refused(
                f"Write “{brief(argument)}” as an entry's name and a number, such as {next(iter(entries))}=0.5."
            )
        numbers[names.get(name, name)] = value
    return numbers


@app.command()
def decision(
    slug: Slug,
    entries: Annotated[
        list[int] | None, typer.Argument(help="Submissions' ids. By default the board's top five.")
    ] = None,
    line: Annotated[Path | None, option("First describe the track's line by this YAML file.", metavar="FILE")] = None,
    html: Html = None,
    workbook: Workbook = None,
    as_json: AsJson = False,
    phase: Phase = None,
) -> None:
    """For organizers: get a track's decision report from the site."""
    client = site()
    if line:
        require_scoring("--line")
        import msgspec

        from flawboard_eval.decisions.line import read_line

        client.describe_line(slug, **msgspec.to_builtins(read_line(line)))
    report = client.decision(slug, entries or (), phase=phase)
    compared = [entry["id"] for entry in report["entries"]]
    for file, format in ((html, "html"), (workbook, "xlsx")):
        if file:
            client.download_decision(slug, file, compared, phase=phase, format=format)
    (output.as_json if as_json else _print_report)(report)


def _print_report(report: Json) -> None:
    print(f"Per {report['quantity']}, with 95% intervals, judged on {report['judged_on']}:\n")
    rows = []
    for entry in report["entries"]:
        figures = [_figure(entry[key]["per_quantity"]) for key in ("escapes", "false_alarms", "cost")]
        threshold = f"{entry['threshold']}, {entry['threshold_source']}"
        keeps_up = {True: "yes", False: "no", None: None}[entry["keeps_up"]]
        rows.append([entry["name"], threshold, *figures, entry["acceptance"]["verdict"], keeps_up])
    output.table(["Entry", "Threshold", "Escapes", "False alarms", "Cost", "Acceptance", "Keeps up"], rows)
    recommendation = report["recommendation"]
    output.prose("\n".join(["", recommendation["headline"], *(f"- {reason}" for reason in recommendation["reasons"])]))
    output.prose("\n".join(["", "What the data cannot show:", *(f"- {caveat}" for caveat in report["caveats"])]))


def _figure(figure: Json) -> str:
    from flawboard_eval.decisions.wording import amount

    low, high = map(amount, figure["interval"])
    return f"{amount(figure['value'])} ({low} to {high})"
