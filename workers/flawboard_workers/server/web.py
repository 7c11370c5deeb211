"""The web server."""

import os
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.workers.gthread import ThreadWorker

from flawboard_site import starting_up


class Worker(ThreadWorker):  # type: ignore[misc]
    """Ends with its grace period.

    gunicorn's own closes its wake-up pipe then, and lets late requests run on. Each still writes a zero byte to the
    pipe's number, which by then may be an upload's or the database's.
    """

    def run(self) -> None:
        self.method_queue.close = lambda: None
        super().run()
        os._exit(0)


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, bind: str, processes: int) -> None:
        self.options = {
            "bind": bind,
            "limit_request_line": 8190,  # Its most. A search in another script takes up to 12 bytes a letter.
            "workers": processes,
            "worker_class": f"{__name__}.Worker",
            "threads": 16,
            "preload_app": True,
            "graceful_timeout": 3,
            "timeout": 120,
            "keepalive": 75,  # Longer than clients and proxies keep theirs, or it closes one as a request sets out.
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    @starting_up()
    def load(self) -> WSGIApplication:
        from django.db import connections

        from flawboard_site.wsgi import application

        connections.close_all()  # A connection must not cross a fork.
        return application
