"""The commands that docker-compose.yml names, run on this machine."""

from pathlib import Path

import yaml

from tests.sites import Site

COMPOSE = Path(__file__).parents[2] / "docker-compose.yml"


def on_servers(folder, postgres, redis, s3=None, **settings):
    return Site(
        folder,
        DATABASE_URL=postgres.url,
        BROKER_URL=redis.url,
        SECRET_KEY="only-for-tests-" * 5,
        **(s3.environment if s3 else {}),
        **settings,
    )


def start(site, service):
    """Only the address changes, to loopback and a free port."""
    program, *arguments = yaml.safe_load(COMPOSE.read_text())["services"][service]["command"]
    assert program == "flawboard"
    return site.spawn(*({"0.0.0.0": "127.0.0.1", "8000": site.port}.get(word, word) for word in arguments))
