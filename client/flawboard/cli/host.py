"""The command that turns a folder into a challenge, on the server."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Labels, Metadata, Task, app, open_site, option
from flawboard.cli.plans import GivenOptions, with_plan
from flawboard_eval.refusals import Refused


def _quota(text: str) -> int | None:
    if text.lower() == "none":
        return None
    if not text.isdecimal() or len(text) > 6:
        raise Refused("Give --daily-quota a whole number below a million, or none for no limit.")
    return int(text)


@app.command()
@with_plan()
def host(
    plan: GivenOptions,
    task: Task,
    name: Annotated[str, option("The challenge and its track, or challenge/track.", metavar="SLUG")],
    path: Annotated[Path | None, typer.Argument(help="A folder or archive.")] = None,
    dataset: Annotated[str | None, option("A hosted dataset, in place of PATH.", metavar="SLUG")] = None,
    labels: Labels = None,
    metadata: Metadata = None,
    owner: Annotated[
        str | None, option("Who organizes it; by default the site's only organizer.", metavar="USER")
    ] = None,
    metric: Annotated[
        str | None, option("The ranking metric. By default the task's own, which `flawboard tasks` shows.")
    ] = None,
    entries: Annotated[
        Literal["predictions", "model"],
        option("What teams submit. The site runs and times a model, on hidden images that nobody downloads."),
    ] = "predictions",
    max_latency_ms: Annotated[
        float | None, option("A model whose 95th percentile is over this is shown, but not ranked.", metavar="MS")
    ] = None,
    daily_quota: Annotated[
        str | None,
        option("Entries per team and day, or none for no limit. By default 5 on a hidden split.", metavar="N|none"),
    ] = None,
    visibility: Annotated[
        str | None, option("public (the default), invitation, sealed or draft.", metavar="WHO")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Turn a dataset into an open challenge, with its test split hidden."""
    if (path is None) == (dataset is None) or (dataset and (plan or labels or metadata)):
        raise Refused("Give a folder or archive, or else --dataset without any options for importing.")
    if max_latency_ms is not None and not (entries == "model" and 0 < max_latency_ms < math.inf):
        raise Refused("Give --max-latency-ms a number above 0, and only with --entries model.")
    from msgspec import UNSET

    quota = UNSET if daily_quota is None else _quota(daily_quota)
    open_site()
    from flawboard_eval.datasets.plan import Plan
    from flawboard_eval.scoring.task import task_named
    from flawboard_site.accounts.selectors import user_named
    from flawboard_site.challenges.exposure import warnings_for
    from flawboard_site.challenges.selectors import published_version
    from flawboard_site.operations import hosting
    from flawboard_workers.descriptors import descriptor_named

    kind = task_named(task)
    with hosting.reserve_name(name) as reserved:
        visibility = hosting.visibility_for(reserved.challenge, visibility)
        organizer = user_named(owner) if owner else hosting.sole_organizer()
        if path is None:
            version = published_version(hosting.dataset_named(dataset or ""))
        else:
            with output.progress() as progress:
                descriptor = descriptor_named(Plan.of(plan).descriptor)
                version = hosting.import_dataset(reserved.dataset, path, labels, plan, descriptor, progress, metadata)
        try:
            if path:
                audit = version.audit
                output.require_unblocked(
                    audit.roles, audit.findings, "Mend the files, or add one of the options above."
                )
            wanted = hosting.HostedTrack(
                slug=reserved.track,
                title=kind.label,
                task=kind.name,
                metric=metric or "",
                entries=entries,
                max_latency_ms=max_latency_ms,
                daily_quota=quota,
            )
            made = hosting.open_track(version, reserved.challenge, wanted, organizer, visibility)
        except Refused:
            if path:
                hosting.abandon(version.dataset)
            raise
    splits = list(version.splits.values_list("name", "size", "access"))
    output.table(["Split", "Images", "Labels"], splits)
    organizers = ", ".join(made.challenge.organizers.values_list("username", flat=True)) or "the administrators"
    state = "a draft" if made.challenge.visibility == "draft" else "open"
    print(f"{name} is {state}, ranked by {made.metric} and organized by {organizers}.")
    print(f"Its page is {made.get_absolute_url()}, once `flawboard serve` is running.")
    phase = made.phases.get()
    print(f"Entries per team and day: {'no limit' if phase.daily_quota is None else phase.daily_quota}.")
    print("Who can see what:", *hosting.who_sees_what(phase), sep="\n  ")
    output.advice(warnings_for(phase), {})
    if made.runs_models:
        from flawboard_workers.model_entries.model_sandbox import examine_sandbox

        if problem := examine_sandbox().problem:
            output.note(f"This machine cannot run models, so entries wait for a worker that can. {problem}")
    if as_json:
        output.as_json(
            {
                "challenge": made.challenge.slug,
                "track": made.slug,
                "page": made.get_absolute_url(),
                "visibility": made.challenge.visibility,
                "metric": made.metric,
                "daily_quota": phase.daily_quota,
                "dataset": version.dataset.slug,
                "version": version.number,
                "splits": [{"name": split, "images": size, "access": access} for split, size, access in splits],
            }
        )
