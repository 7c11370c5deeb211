"""Commands that run a site's processes, on the data in FLAWBOARD_DATA."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import app, open_site, option, pairs
from flawboard_eval.refusals import Refused

Port = Annotated[int, typer.Option(help="0 takes a free one.")]
Host = Annotated[
    str, typer.Option(help="To be reached from other machines, give 0.0.0.0 and set FLAWBOARD_PUBLIC_URL.")
]
Scorers = Annotated[int, typer.Option("--workers", min=1, help="Submissions scored at once.")]


def _serve(host: str, port: int, scorers: int, on_ready: Callable[[str], None]) -> None:
    open_site()
    import socket

    from django.conf import settings

    from flawboard_workers.server import supervisor

    listener = supervisor.listen(host, port)
    shown = "127.0.0.1" if host == "0.0.0.0" else f"[{host}]" if listener.family == socket.AF_INET6 else host
    url = settings.PUBLIC_URL or f"http://{shown}:{listener.getsockname()[1]}"
    if not settings.PUBLIC_URL and host not in ("127.0.0.1", "localhost", "::1"):
        output.note("Set FLAWBOARD_PUBLIC_URL to the address that others will use, or the site will turn them away.")
    output.note(f"Starting on {settings.DATA}. The first start compiles the scorers, which takes a few seconds.")
    supervisor.serve(listener, scorers, lambda: on_ready(url))


@app.command()
def serve(port: Port = 8000, host: Host = "127.0.0.1", workers: Scorers = 2) -> None:
    """Run the site, its workers and the sweep. Ctrl-C ends them all."""
    _serve(host, port, workers, lambda url: print(f"Flawboard is ready at {url}", flush=True))


@app.command()
def demo(port: Port = 8000, host: Host = "127.0.0.1", workers: Scorers = 2) -> None:
    """Serve a challenge on synthetic fabric, with simulated teams."""
    os.environ.setdefault("FLAWBOARD_DATA", "flawboard-demo")
    open_site()
    from flawboard_workers.demo import setup

    setup.require_own_folder()

    def announce(url: str) -> None:
        access = setup.populate(output.note)
        submit = f"flawboard submit {access.track} {access.sample} --wait"
        lines = (
            f"\nThe demo is ready at {url}",
            *(f"  Log in as {name}, with the password {password}" for name, password in access.logins.items()),
            f"  Then submit {access.sample} to the detection track, or from a shell:",
            f"  FLAWBOARD_URL={url} FLAWBOARD_TOKEN={access.token} {submit}",
        )
        print("\n".join(lines), flush=True)

    _serve(host, port, workers, announce)


@app.command()
def worker(
    gpu: Annotated[
        bool, option("Train baselines and run model entries on this GPU, and do nothing else.", "--gpu")
    ] = False,
    workers: Scorers = 2,
    queue: Annotated[
        list[str] | None,
        option(
            "Serve only these queues: score, files, ingest, model, train, mail, webhooks, gpu.", metavar="QUEUE=SLOTS"
        ),
    ] = None,
) -> None:
    """Run a worker, on any machine that reaches the database, the broker and the files."""
    if gpu:
        os.environ["FLAWBOARD_MODEL_GPU"] = "true"
    open_site()
    from flawboard_site.jobs.queue import DEFAULT_SLOTS, QUEUES
    from flawboard_workers.worker import require_gpu, work

    named = pairs(queue)
    if not all(name in QUEUES and slots.isdecimal() and int(slots) for name, slots in named.items()):
        raise Refused(f"Write --queue as QUEUE=SLOTS, such as score=4. The queues are: {', '.join(QUEUES)}.")
    slots = {name: int(count) for name, count in named.items()} or (
        {"gpu": 1, "model": 1} if gpu else DEFAULT_SLOTS | {"score": workers}
    )
    if slots.get("model", 0) > 1:
        raise Refused("A worker runs one model at a time, since a second would slow it. Give model=1.")
    if slots.get("gpu"):
        require_gpu()
    work(slots)


@app.command()
def web(port: Port = 8000, host: Host = "127.0.0.1", processes: int = 2) -> None:
    """Run only the site, where workers and the scheduler run apart from it."""
    open_site()
    from flawboard_workers.server.web import WebServer

    WebServer(f"{host}:{port}", processes).run()


@app.command()
def scheduler() -> None:
    """Run only the sweep, which wakes waiting jobs, ends dead claims and publishes boards at their deadlines."""
    open_site()
    from flawboard_site.operations import sweep
    from flawboard_workers.server.supervisor import stop_on_signals

    sweep.run(stop_on_signals())
