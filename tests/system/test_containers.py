"""What can be known of the containers without an engine: Compose's own reading of its file, and the Dockerfile."""

import json
import os
import re
import subprocess
import zoneinfo

import pytest

from tests.services import program
from tests.system.deployment import COMPOSE

REQUIRED = {
    "FLAWBOARD_PUBLIC_URL": "https://bench.example.org",
    "FLAWBOARD_SECRET_KEY": "k",
    "POSTGRES_PASSWORD": "p",
    "REDIS_PASSWORD": "r",
}
DOCKERFILE = COMPOSE.with_name("Dockerfile").read_text().replace("\\\n", "")


def config(values, *more):
    options = ["--file", COMPOSE, *more, "--env-file", os.devnull, "--profile", "*"]
    command = [program("docker-compose"), *options, "config", "--format", "json"]
    return subprocess.run(command, env=values, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(config(REQUIRED).stdout)["services"]


def test_the_compose_file_is_valid_and_no_secret_has_a_default(services):
    assert set(services) == {"web", "worker", "scheduler", "gpu-worker", "postgres", "redis"}
    assert all("healthcheck" in service for service in services.values())
    for name in REQUIRED:
        assert name in config({key: value for key, value in REQUIRED.items() if key != name}).stderr


def test_each_of_our_images_is_built_by_one_service_and_never_pulled(services):
    own = [service for service in services.values() if service["command"][0] == "flawboard"]
    built = sorted(service["image"] for service in own if "build" in service)
    assert built == sorted({service["image"] for service in own})
    assert {service["pull_policy"] for service in own} == {"never"}


def test_the_image_has_a_sandbox_a_compiler_for_the_gpu_and_a_working_folder_of_its_user(services):
    arguments = services["gpu-worker"]["build"]["args"]
    assert set(arguments) == set(re.findall(r"(?m)^ARG (\w+)", DOCKERFILE))
    installed = re.search(r"apt-get install ([^&]+)", DOCKERFILE)[1].replace("${PACKAGES}", arguments["PACKAGES"])
    assert {"bubblewrap", "g++"} <= set(installed.split())
    (user,) = re.findall(r"(?m)^USER (\w+)", DOCKERFILE)
    assert re.search(rf"useradd --create-home [^&]*{user}", DOCKERFILE)
    assert re.findall(r"(?m)^WORKDIR (\S+)", DOCKERFILE) == [f"/home/{user}"]


def test_dockers_own_confinement_is_lifted_only_on_request_and_only_for_workers(services):
    with_models = json.loads(config(REQUIRED, "--file", COMPOSE.with_name("docker-compose.models.yml")).stdout)
    for chosen, expected in ((services, set()), (with_models["services"], {"worker", "gpu-worker"})):
        assert {name for name, service in chosen.items() if "security_opt" in service} == expected


def test_time_zones_are_known_on_a_system_that_has_none():
    zoneinfo.reset_tzpath([])
    try:
        assert {"UTC", "Europe/Berlin", "Asia/Calcutta", "Etc/GMT+12"} <= zoneinfo.available_timezones()
    finally:
        zoneinfo.reset_tzpath()
