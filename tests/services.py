"""Real PostgreSQL, Redis and S3 servers, each on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PATIENCE = 600  # Seconds. It ends a test that hangs, and must never decide one on a slow machine.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, what="the condition", pause=0.2):
    """The condition's first true value. A short `pause` catches a state that soon passes."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {PATIENCE} s for {what}."
        time.sleep(pause)
    return value


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or pytest.skip(f"{name} is not installed.")


class Service:
    user = None
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.port, self.folder, self.process = free_port(), Path(tempfile.mkdtemp(prefix="flawboard-service-")), None
        if self.user:
            shutil.chown(self.folder, self.user)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, cwd=self.folder, user=self.user)
        until(self._is_up, what=type(self).__name__)
        return self

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        try:
            self.ask()
        except Exception:
            return False
        return True

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.remove()


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    stop_signal = signal.SIGQUIT  # Its immediate shutdown, which the next start has to recover from.

    @property
    def url(self):
        return f"postgres://flawboard@127.0.0.1:{self.port}/postgres"

    def command(self):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        if not (self.folder / "data").exists():
            making = [program("initdb", *folders), "-D", "data", "-U", "flawboard", "-A", "trust", "-E", "UTF8", "-N"]
            subprocess.run(making, cwd=self.folder, user=self.user, check=True, capture_output=True)
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-c", "max_connections=300"]
        return [program("postgres", *folders), "-D", "data", *options]

    def ask(self):
        import psycopg

        psycopg.connect(self.url, connect_timeout=2).close()


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]

    def ask(self, command="PING"):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.execute_command(command)


class S3(Service):
    """SeaweedFS, with one bucket."""

    KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "only-for-tests", "AWS_DEFAULT_REGION": "us-east-1"}

    @property
    def environment(self):
        where = {"FLAWBOARD_S3_BUCKET": "flawboard", "FLAWBOARD_S3_URL": f"http://127.0.0.1:{self.port}"}
        return where | self.KEYS | {"AWS_EC2_METADATA_DISABLED": "true"}

    def command(self):
        (self.folder / "s3.json").write_text(
            '{"identities": [{"name": "tests", "actions": ["Admin", "Read", "Write", "List"],'
            ' "credentials": [{"accessKey": "tests", "secretKey": "only-for-tests"}]}]}'
        )
        weed = program("weed")
        known = subprocess.run([weed, "server", "-h"], capture_output=True, text=True).stderr
        ports = [
            f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        off = [f"-{flag}={value}" for flag, value in self.OFF.items() if f"-{flag}" in known]
        s3 = ["-s3", f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}", "-s3.config=s3.json"]
        return [
            weed,
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.volumeSizeLimitMB=64",
            *ports,
            *off,
            *s3,
        ]

    OFF = {"master.telemetry": "false", "s3.port.iceberg": 0, "s3.port.lance": 0, "master.raftHashicorp": "true"}

    def client(self):
        import boto3
        from botocore.config import Config

        keys = {"aws_access_key_id": "tests", "aws_secret_access_key": "only-for-tests", "region_name": "us-east-1"}
        settings = Config(retries={"total_max_attempts": 1}, read_timeout=5)
        return boto3.client("s3", endpoint_url=self.environment["FLAWBOARD_S3_URL"], config=settings, **keys)

    def ask(self):
        client = self.client()
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket="flawboard")
        client.put_object(Bucket="flawboard", Key="probe", Body=b"probe" * 1000)
        client.delete_object(Bucket="flawboard", Key="probe")
