"""The command line and the client against the real site, all in the test's own process.

A process takes seconds to start, and a served site half a minute. tests/system runs them that way.
"""

import io
import os
import signal
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from subprocess import CompletedProcess
from unittest.mock import patch

import httpx
from django.core.wsgi import get_wsgi_application

from flawboard import Client
from flawboard.cli import main
from flawboard_site.jobs import queue
from tests.platform.scenes import drain

URL = "http://testserver"
CPU_QUEUES = [name for name in queue.QUEUES if name != "gpu"]


def run(*arguments, env=None, status=0):
    """Run the command line, and check its exit status."""
    command = ["flawboard", *map(str, arguments)]
    stdout = io.StringIO()
    stderr = io.StringIO()
    on_terminate = signal.getsignal(signal.SIGTERM)
    returncode = 0
    with patch.object(sys, "argv", command), patch.dict(os.environ, env or {}):
        try:
            with redirect_stdout(stdout), redirect_stderr(stderr):
                main()
        except SystemExit as end:
            returncode = end.code
        finally:
            signal.signal(signal.SIGTERM, on_terminate)
    assert returncode == status, stderr.getvalue()
    return CompletedProcess(command, returncode, stdout.getvalue(), stderr.getvalue())


@cache
def _application():
    return get_wsgi_application()


class SiteTransport(httpx.WSGITransport):
    """After each request, it does the jobs that a worker without a GPU would."""

    def __init__(self):
        super().__init__(_application())

    def handle_request(self, request):
        response = super().handle_request(request)
        content = b"".join(response.iter_raw())
        drain(*CPU_QUEUES)
        return httpx.Response(response.status_code, headers=response.headers, stream=httpx.ByteStream(content))


class InProcessSite:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"FLAWBOARD_URL": URL, "XDG_CONFIG_HOME": str(folder)}

    def run(self, *arguments, token=None, status=0):
        env = self.env | ({"FLAWBOARD_TOKEN": token} if token else {})
        with chdir(self.folder):
            return run(*arguments, env=env, status=status)

    def add_user(self, name, *flags):
        """Returns the token."""
        return self.run("user", "add", name, *flags).stdout.splitlines()[-1]

    def client(self, token=None, **options):
        return Client(URL, token, **options)
