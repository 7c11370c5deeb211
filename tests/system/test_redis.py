"""A Redis server that is away, or that is not who it claims to be."""

import subprocess

import pytest
import redis
from celery import Celery
from kombu.exceptions import OperationalError

from flawboard_site.jobs import broker
from tests.services import Redis, free_port, program
from tests.sites import Site

LOG_IN = """
from django.test import Client
from flawboard_site.accounts import services
services.add_user("ada", password="right-password")
for password in ["right-password", *["wrong"] * 5, "right-password"]:
    answer = Client(SERVER_NAME="localhost").post("/accounts/login/", {"login": "ada", "password": password})
    print(answer.status_code, "Too many failed login attempts" in answer.text)
"""


def test_while_redis_is_away_people_log_in_and_guessing_is_still_limited(tmp_path):
    with Redis() as server:
        site = Site(tmp_path, BROKER_URL=server.url)
    assert site.python(LOG_IN).splitlines() == ["302 False", *["200 False"] * 5, "200 True"]


class RedisWithTls(Redis):
    """Its second port has a certificate for 127.0.0.1, which it has signed itself."""

    def command(self):
        self.tls_port = free_port()
        self.certificate = self.folder / "certificate.pem"
        making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
        names = "-subj /CN=tests -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([program("openssl"), *f"{making} {names}".split()], cwd=self.folder, check=True)
        tls = "--tls-cert-file certificate.pem --tls-key-file key.pem --tls-auth-clients no"
        return [*super().command(), "--tls-port", str(self.tls_port), *tls.split()]


def send_message(url):
    with Celery(set_as_current=False, fixups=[]) as app:
        app.conf.update(broker.redis_settings(url), task_publish_retry=False)
        with app.connection_for_write() as connection:  # Not from kombu's pool, which tells servers apart by address.
            app.send_task(broker.WAKE, queue="score", connection=connection)


def test_the_broker_talks_only_to_a_server_whose_certificate_is_trusted_and_names_it():
    with RedisWithTls() as server, redis.Redis.from_url(server.url) as plain:
        trusted = f"ssl_ca_certs={server.certificate}"
        for refused in (f"127.0.0.1:{server.tls_port}/0", f"localhost:{server.tls_port}/0?{trusted}"):
            with pytest.raises(OperationalError, match="certificate verify failed"):
                send_message(f"rediss://{refused}")
        send_message(f"rediss://127.0.0.1:{server.tls_port}/0?{trusted}")
        assert plain.llen("score") == 1
