"""A real site, run by its own commands in processes of their own."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from flawboard import Client
from tests import empty_database
from tests.services import free_port, until

FLAWBOARD = str(Path(sys.executable).with_name("flawboard"))


def _environment(own):
    dropped = ("FLAWBOARD_", "DJANGO_", "PYTHONDONTWRITEBYTECODE")  # Without bytecode every command compiles afresh.
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | own


def run(*arguments, env=None, status=0, command=FLAWBOARD, **options):
    """Run the command line, and check its exit status."""
    done = subprocess.run(
        [command, *map(str, arguments)], env=_environment(env or {}), capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


class Site:
    def __init__(self, folder, command=FLAWBOARD, *, first_start=False, **settings):
        """With `first_start`, the site makes its own data folder. Otherwise it is spared the migrations."""
        self.folder, self.command, self.port, self.processes = Path(folder), command, free_port(), []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url, self.data = f"http://127.0.0.1:{self.port}", self.folder / "data"
        self.env = {"FLAWBOARD_DATA": str(self.data), "FLAWBOARD_URL": self.url, "XDG_CONFIG_HOME": str(self.folder)}
        self.env |= {
            name if name.startswith(("AWS_", "FLAWBOARD_")) else f"FLAWBOARD_{name}": str(value)
            for name, value in settings.items()
        }
        self.passwords = {}
        self.closed = False
        if not first_start and "DATABASE_URL" not in settings and not self.data.exists():
            self.data.mkdir(0o700)
            empty_database.copy_to(self.data / empty_database.NAME)

    def run(self, *arguments, token=None, **options):
        env = self.env | ({"FLAWBOARD_TOKEN": token} if token else {})
        return run(*arguments, env=env, command=self.command, cwd=self.folder, **options)

    def python(self, code):
        """What the code prints, run with this site's models at hand."""
        opening = "from flawboard_site.operations.startup import open_site; open_site()"
        return run("-c", f"{opening}\n{code}", env=self.env, command=sys.executable).stdout

    def spawn(self, *arguments):
        with (self.folder / "log").open("ab") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.folder, "start_new_session": True}
            self.processes.append(
                subprocess.Popen([self.command, *map(str, arguments)], env=_environment(self.env), **options)
            )
        return self.processes[-1]

    def serve(self, *options, command="serve"):
        self.server = self.spawn(command, "--port", self.port, *options)
        self.wait_until_healthy()
        return self

    def wait_until_healthy(self, query=""):
        def healthy():
            with suppress(httpx.TransportError):
                return client.get(f"{self.url}/healthz{query}", headers={"Connection": "close"}).status_code == 200

        try:
            with httpx.Client() as client:
                until(healthy, "/healthz")
        except AssertionError as error:
            raise AssertionError(self.log[-3000:]) from error

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def add_user(self, name, *flags):
        """Returns the token."""
        first, token = self.run("user", "add", name, *flags).stdout.splitlines()
        self.passwords[name] = first.split("password ")[1].split()[0]
        return token

    def add_simulated_users(self, count):
        """Returns their tokens."""
        code = f"""
from flawboard_site.accounts import services, tokens
for number in range({count}):
    print(tokens.issue(services.add_user(f"simulated{{number}}"), "simulated")[1])
"""
        return self.python(code).split()

    def client(self, token=None, **options):
        return Client(self.url, token, **options)

    def children(self, role):
        """This site's web, worker or runner processes."""
        found = []
        for process in (process for process in self.processes if process.poll() is None):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    found += [child] if child.cmdline()[2:4] == ["flawboard_workers", role] else []
        return found

    def close(self):
        self.closed = True
        for process in self.processes:
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(8)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()
