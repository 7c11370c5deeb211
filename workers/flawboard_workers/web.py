"""The web server."""

from typing import Any

from gunicorn.app.base import BaseApplication


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, bind: str, processes: int) -> None:
        self.options = {
            "bind": bind,
            "limit_request_line": 8190,  # Its most. A search in another script takes up to 12 bytes a letter.
            "workers": processes,
            "worker_class": "gthread",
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

    def load(self) -> Any:
        from django.db import connections

        from flawboard_site.wsgi import application

        connections.close_all()  # A connection must not cross a fork.
        return application
