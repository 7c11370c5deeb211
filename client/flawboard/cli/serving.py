"""Commands that run on the server, on the data in FLAWBOARD_DATA."""

import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import flawboard_site
from flawboard.cli import output
from flawboard.cli.app import Labels, Task, app, given, group, option, pairs
from flawboard.cli.plans import with_plan
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.metrics import METRIC_HELP

users = group("user", "Look after users, on the server.")

Port = Annotated[int, typer.Option(help="0 takes a free one.")]
Host = Annotated[
    str, typer.Option(help="To be reached from other machines, give 0.0.0.0 and set FLAWBOARD_PUBLIC_URL.")
]
Scorers = Annotated[int, typer.Option("--workers", min=1, help="Submissions scored at once.")]


def _serve(host: str, port: int, scorers: int, on_ready: Callable[[str], None]) -> None:
    flawboard_site.migrated()
    from django.conf import settings

    from flawboard_workers import serve as serving

    listener = serving.listen(host, port)
    shown = "127.0.0.1" if host == "0.0.0.0" else f"[{host}]" if listener.family == socket.AF_INET6 else host
    url = settings.PUBLIC_URL or f"http://{shown}:{listener.getsockname()[1]}"
    if not settings.PUBLIC_URL and host not in ("127.0.0.1", "localhost", "::1"):
        output.note("Set FLAWBOARD_PUBLIC_URL to the address that others will use, or the site will turn them away.")
    output.note(f"Starting on {settings.DATA}. The first start compiles the scorers, which takes a few seconds.")
    serving.serve(listener, scorers, lambda: on_ready(url))


@app.command()
def serve(port: Port = 8000, host: Host = "127.0.0.1", workers: Scorers = 2) -> None:
    """Run the site, its workers and the sweep. Ctrl-C ends them all."""
    _serve(host, port, workers, lambda url: print(f"Flawboard is ready at {url}", flush=True))


@app.command()
def demo(port: Port = 8000, host: Host = "127.0.0.1", workers: Scorers = 2) -> None:
    """Serve a challenge on synthetic fabric, with simulated teams."""
    os.environ.setdefault("FLAWBOARD_DATA", "flawboard-demo")
    flawboard_site.migrated()
    from flawboard_workers.demo import staging

    staging.require_own_folder()

    def populate(url: str) -> None:
        visit = staging.stage(output.note)
        lines = (
            f"\nThe demo is ready at {url}",
            *(f"  Log in as {name}, with the password {password}" for name, password in visit.logins.items()),
            f"  Then submit {visit.sample} to the detection track, or from a shell:",
            f"  FLAWBOARD_URL={url} FLAWBOARD_TOKEN={visit.token} flawboard submit {visit.track} {visit.sample} --wait",
        )
        print("\n".join(lines), flush=True)

    _serve(host, port, workers, populate)


@app.command()
def worker(
    gpu: Annotated[bool, option("Serve the gpu queue, and only that.", "--gpu")] = False,
    workers: Scorers = 2,
    queue: Annotated[
        list[str] | None, option("Serve only these queues: score, ingest, train, gpu.", metavar="QUEUE=SLOTS")
    ] = None,
) -> None:
    """Run a worker, on any machine that reaches the database, the broker and the files."""
    flawboard_site.migrated()
    from flawboard_site.jobs.queue import QUEUES
    from flawboard_workers.worker import require_gpu, work

    named = pairs(queue)
    if not all(name in QUEUES and slots.isdecimal() and int(slots) for name, slots in named.items()):
        raise Refused(f"Write --queue as QUEUE=SLOTS, such as score=4. The queues are: {', '.join(QUEUES)}.")
    slots = {name: int(count) for name, count in named.items()} or (
        {"gpu": 1} if gpu else {"score": workers, "ingest": 1, "train": 1}
    )
    if "gpu" in slots:
        require_gpu()
    work(slots)


@app.command()
def web(port: Port = 8000, host: Host = "127.0.0.1", processes: int = 2) -> None:
    """Run only the site, where workers and the scheduler run apart from it."""
    flawboard_site.migrated()
    from flawboard_workers.web import WebServer

    WebServer(f"{host}:{port}", processes).run()


@app.command()
def scheduler() -> None:
    """Run only the sweep, which wakes waiting jobs, ends dead claims and publishes boards at their deadlines."""
    flawboard_site.migrated()
    from flawboard_site.operations import sweep
    from flawboard_workers.serve import until_signalled

    sweep.run(until_signalled())


@users.command()
def add(
    name: str,
    organizer: Annotated[bool, option("They may create datasets and challenges.", "--organizer")] = False,
    admin: Annotated[bool, option("They may see and do everything.", "--admin")] = False,
) -> None:
    """Add a user, with a generated password. The last line printed is an API token."""
    flawboard_site.migrated()
    from flawboard_site.accounts import services, tokens

    password = services.new_password()
    user = services.add_user(name, password=password, organizer=organizer, admin=admin)
    print(f"Added {name}, with the password {password} and the API token")
    print(tokens.issue(user, "Made with the account")[1])


@users.command()
def reset(name: str) -> None:
    """Give a user a new password, turn their second factor off, and enable them. This needs no mail."""
    flawboard_site.migrated()
    from flawboard_site.accounts import selectors, services

    print(f"The new password of {name} is\n{services.reset(selectors.user_named(name))}")


@users.command()
def disable(name: str) -> None:
    """Shut a user out, and revoke their sessions and tokens. `user reset` lets them in again."""
    flawboard_site.migrated()
    from flawboard_site.accounts import selectors, services

    services.disable(selectors.user_named(name))
    print(f"{name} is shut out.")


def _quota(spelt: str) -> int | None:
    if spelt.lower() == "none":
        return None
    if not spelt.isdecimal() or len(spelt) > 6:
        raise Refused("Give --daily-quota a whole number below a million, or none for no limit.")
    return int(spelt)


@app.command()
@with_plan()
def host(
    plan: dict[str, Any],
    task: Task,
    name: Annotated[str, option("The challenge and its track, or challenge/track.", metavar="SLUG")],
    path: Annotated[Path | None, typer.Argument(help="A folder or archive.")] = None,
    dataset: Annotated[str | None, option("A hosted dataset, in place of PATH.", metavar="SLUG")] = None,
    labels: Labels = None,
    owner: Annotated[
        str | None, option("Who organizes it; by default the site's only organizer.", metavar="USER")
    ] = None,
    metric: Annotated[str | None, option(f"The ranking metric. {METRIC_HELP}")] = None,
    daily_quota: Annotated[
        str | None,
        option("Entries per team and day, or none for no limit. By default 5 on a hidden split.", metavar="N|none"),
    ] = None,
    visibility: Annotated[
        str | None, option("public (the default), invitation, sealed or draft.", metavar="WHO")
    ] = None,
) -> None:
    """Turn a dataset into an open challenge, with its test split hidden."""
    if (path is None) == (dataset is None) or (dataset and (plan or labels)):
        raise Refused("Give a folder or archive, or else --dataset without any options for importing.")
    quota = {} if daily_quota is None else {"daily_quota": _quota(daily_quota)}
    flawboard_site.migrated()
    from flawboard_eval.scoring.task import task_named
    from flawboard_site.accounts.selectors import user_named
    from flawboard_site.challenges.exposure import warnings_for
    from flawboard_site.challenges.organizing import published_version
    from flawboard_site.operations import hosting
    from flawboard_workers.descriptors import descriptor_named

    kind, (challenge, track) = task_named(task), hosting.free_name(name)
    visibility = hosting.visibility_for(challenge, visibility)
    organizer = user_named(owner) if owner else hosting.sole_organizer()
    if path is None:
        version = published_version(hosting.dataset_named(dataset or ""))
    else:
        with output.progress() as progress:
            slug = challenge if challenge == track else f"{challenge}-{track}"[:50]
            version = hosting.import_dataset(
                slug, path, labels, plan, descriptor_named(plan.get("descriptor")), progress
            )
    try:
        if path:
            audit = version.audit
            output.require_unblocked(audit.roles, audit.findings, "Mend the files, or add one of the options above.")
        settings = {"slug": track, "title": kind.label, "task": kind.name, **given(metric=metric)}
        made = hosting.open_track(version, challenge, settings, quota, organizer, visibility)
    except Refused:
        if path:
            hosting.abandon(version.dataset)
        raise
    output.table(["Split", "Images", "Labels"], version.splits.values_list("name", "size", "access"))
    organizers = ", ".join(made.challenge.organizers.values_list("username", flat=True)) or "the administrators"
    state = "a draft" if made.challenge.visibility == "draft" else "open"
    print(f"{name} is {state}, ranked by {made.metric} and organized by {organizers}.")
    print(f"Its page is {made.get_absolute_url()}, once `flawboard serve` is running.")
    phase = made.phases.get()
    print(f"Entries per team and day: {'no limit' if phase.daily_quota is None else phase.daily_quota}.")
    print("Who can see what:", *hosting.who_sees_what(phase), sep="\n  ")
    output.advice(warnings_for(phase), {})
