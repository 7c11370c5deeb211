"""The processes that `flawboard serve` starts: `web BIND PROCESSES`, `worker QUEUE=SLOTS...`, and its runners."""

import sys
from multiprocessing.connection import Connection

import flawboard_site

if __name__ == "__main__":
    role, *arguments = sys.argv[1:]
    flawboard_site.setup()
    if role == "web":
        from flawboard_workers.server.web import WebServer

        WebServer(arguments[0], int(arguments[1])).run()
    elif role == "runner":
        with flawboard_site.starting_up():
            from flawboard_workers import runner

        jobs, lifeline, scores = map(int, arguments)
        runner.main(Connection(jobs), Connection(lifeline), bool(scores))
    else:
        from flawboard_workers.worker import work

        work({queue: int(slots) for queue, slots in (argument.split("=") for argument in arguments)})
