"""Commands that need no site: the server's own scorer and audit, on local files."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Classes, Colors, Labels, Metadata, app, items, option
from flawboard.cli.plans import GivenOptions, with_plan
from flawboard.cli.tasks import CommandWithTaskOptions
from flawboard.installation import require_full_install
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard.connection import Json
    from flawboard_eval.datasets.audit.descriptors import Descriptor
    from flawboard_eval.scoring.slices import Slice

LAYOUT_LINES = 60


@app.command(cls=CommandWithTaskOptions)
def score(
    context: typer.Context,
    truth: Annotated[Path, typer.Argument(help="Labels: a file, folder or archive.")],
    predictions: Annotated[Path, typer.Argument(help="A file, folder or archive.")],
    task: Annotated[
        str | None, option("The kind of task, such as box. A download knows its own.", metavar="KIND")
    ] = None,
    split: Annotated[
        str | None, option("By default test, or the only split. In a download, val if test is hidden.")
    ] = None,
    part: Annotated[str | None, option("public or private, in a download of released labels. By default both.")] = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, option("Write the full report as one page.", metavar="FILE")] = None,
    resamples: Annotated[int, option("For the intervals; 1000 by default, and 0 for none.")] = 1000,
    classes: Classes = None,
    colors: Colors = None,
    by: Annotated[
        list[str] | None,
        option(
            "Also score each value of a column of the metadata, or of size or brightness. Repeat for more.",
            metavar="COLUMN",
        ),
    ] = None,
    metadata: Metadata = None,
    group_by: Annotated[
        str | None, option("Images that share a value in this column are resampled together.", metavar="COLUMN")
    ] = None,
) -> None:
    """Score predictions, with the code that a site uses."""
    if html:
        require_full_install("--html")
    from flawboard_eval.datasets.model import WHOLE
    from flawboard_eval.scoring.evaluation import evaluate, load_truth, submitted

    columns = items(",".join(by or ())) or (None if html else [])
    with output.progress() as progress:
        progress("Reading the truth", 0, 0)
        compiled = load_truth(
            truth,
            task,
            split=split,
            part=part,
            classes=classes,
            colors=colors,
            metadata=metadata,
            group_by=group_by,
            **context.obj,
        )
        progress("Scoring", 0, 0)
        with submitted(predictions) as files:
            report = evaluate(compiled, files, resamples, explain=html is not None, by=columns)[WHOLE]
    if compiled.track:
        output.note(f"Scored the `{brief(compiled.catalog.split)}` split for the track {brief(compiled.track.slug)}.")
    if html:
        from flawboard_site.submissions.standalone import report_page

        html.write_text(report_page(report, compiled, f"{predictions.name} on {truth.name}"), encoding="utf-8")
    if as_json:
        return output.as_json(report.as_dict())
    output.scores(report.metrics, report.intervals)
    lead = compiled.task.default_metric.key
    if report.subsets:
        print()
        output.table(["Subset", lead], ([name, values[lead]] for name, values in report.subsets.items()))
    keys = [column.key for column in compiled.task.class_columns() if not column.is_count]
    if len(report.classes) > 1:
        print()
        output.table(
            ["Class", *keys],
            ([row.label, *map(row.figures.get, keys)] for row in report.classes),
        )
    for column, slices in report.slices.items():
        print()
        output.table(
            [brief(column), "Images", "Defective", lead, "95% interval", "From the others", ""],
            _slice_rows(slices, lead),
        )
    return output.advice(report.warnings, report.counts)


def _slice_rows(slices: Mapping[str, Slice], lead: str) -> Iterator[list[object]]:
    for row in slices.values():
        interval = output.span(row.intervals.get(lead))
        verdict = "really worse" if row.worse else ""
        yield [row.value, row.images, row.defective, row.metrics[lead], interval, row.difference, verdict]


@app.command()
@with_plan()
def audit(
    plan: GivenOptions,
    path: Annotated[Path, typer.Argument(help="A folder or archive.")],
    task: Annotated[
        str | None, option("Also check that the labels can serve this kind of task.", metavar="KIND")
    ] = None,
    labels: Labels = None,
    metadata: Metadata = None,
    as_json: AsJson = False,
    strict: Annotated[bool, option("Exit with status 1 if the import would block.", "--strict")] = False,
    print_layout: Annotated[
        bool, option("Print only the layout file, to be saved and edited.", "--print-layout")
    ] = False,
) -> None:
    """Report what importing a dataset would find, with its statistics.

    With --resplit, it shows new splits, which an import repeats under the same --seed.
    Without --strict, the exit status is 0 even if a finding would block the import.
    """
    import msgspec

    from flawboard_eval.datasets.audit.preparing import prepare
    from flawboard_eval.datasets.audit_report import audit_report
    from flawboard_eval.datasets.plan import Plan
    from flawboard_eval.datasets.readers import read_dataset
    from flawboard_eval.io.tree import open_tree
    from flawboard_eval.scoring.task import task_named

    chosen = Plan.of(plan)
    kind = task_named(task) if task else None
    with output.progress() as progress, ExitStack() as files:
        entries = files.enter_context(open_tree(path))
        if print_layout:
            text = read_dataset(entries, chosen.hints).layout_file
            return output.as_json({"layout_file": text}) if as_json else output.prose(text)
        separate = files.enter_context(open_tree(labels)) if labels else None
        tables = files.enter_context(open_tree(metadata)) if metadata else None
        descriptor = _descriptor(chosen.descriptor)
        prepared = prepare(entries, chosen, labels=separate, metadata=tables, descriptor=descriptor, progress=progress)
    report = msgspec.to_builtins(audit_report(prepared, chosen, kind))
    (output.as_json if as_json else _print_audit)(report)
    if strict and report["blocked"]:
        checks = dict.fromkeys(finding["check"] for finding in report["findings"] if finding["blocks"])
        raise Refused(f"The audit blocks this import: {', '.join(checks)}.")
    return None


def _descriptor(name: str) -> Descriptor:
    """The light client has only the one that needs no torch."""
    from flawboard_eval.datasets.audit.descriptors import LIGHT

    if name == "light":
        return LIGHT
    require_full_install(f"--descriptor {name}")
    from flawboard_workers.descriptors import descriptor_named

    return descriptor_named(name)


def _print_audit(report: Json) -> None:
    output.roles(report["roles"])
    lines = report["layout_file"].splitlines()
    print("\nThe layout that gives these roles, which --print-layout prints alone:\n")
    output.prose("\n".join(f"    {line}" for line in lines[:LAYOUT_LINES] + ["…"] * (len(lines) > LAYOUT_LINES)))
    print()
    classes = ", ".join(map(output.cell_text, report["classes"])) or "none"
    print(f"{report['layout']}, with the classes: {classes}\n")
    counts = ("images", "defective", "defect_free", "unlabelled", "defects")
    shares = ("small", "overlapping", "border", "proximal")
    rows = []
    for name, split in report["splits"].items():
        percentages = [_percentage(split["shares"][key]) for key in shares]
        rows.append([name, *map(split.get, counts), *percentages])
    output.table(["Split", *counts, *shares], rows)
    print()
    for test in report["comparisons"]:
        if test["p"] < 0.01:
            evidence = f"Kolmogorov-Smirnov D {test['d']:.2f}, p {test['p']:.1g}"
            print(f"{' and '.join(test['splits'])} differ in {test['measure']} ({evidence}).")
    return output.findings(report["findings"]) if report["findings"] else print("The audit found nothing to report.")


def _percentage(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
