"""Schemathesis sends generated requests to a real site, as an organizer."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.datasets import results, save, write_coco
from tests.sites import Site

# Real names in place of generated ones, so that requests get past "not found". Revoking the token would end the run,
# and training would fetch weights, so those two routes are left to other tests.
SETTINGS = """
[parameters]
"path.challenge" = "cloth"
"path.track" = "cloth"
"path.phase" = "main"
"path.dataset" = "cloth"
"path.split" = "val"
"path.layer" = "visible"
"path.table" = "border"
"path.version" = 1
"path.image" = 1
"path.index" = 1
"path.team" = 1
"path.submission" = 1
"path.registration" = 1
"""
OPTIONS = """
--checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance
--phases fuzzing --seed 1 --suppress-health-check all
--exclude-operation-id revoke_token --exclude-operation-id start_run
"""


@pytest.mark.parametrize("examples", [2, pytest.param(6, marks=pytest.mark.slow)])
def test_no_server_error_and_no_departure_from_the_schema(tmp_path, examples):
    file = save(tmp_path / "predictions.json", results(write_coco(tmp_path / "cloth")["test"], 0.5))
    # With a small limit, no generated size is too large for the disk, which would give 507.
    with Site(tmp_path, REQUESTS_PER_MINUTE=1_000_000, DATASET_MB=1, SUBMISSION_MB=1) as site:
        token = site.add_user("boss", "--organizer")
        site.run("host", "cloth", "--task", "box", "--name", "cloth", "--keep-names", "--daily-quota", "none")
        site.serve("--workers", 1).client(token).submit("cloth", file, wait=True)
        config = save(tmp_path / "schemathesis.toml", SETTINGS)
        command = [Path(sys.executable).with_name("schemathesis"), "--config-file", config, "run"]
        command += [f"{site.url}/api/v1/schema/", "--header", f"Authorization: Bearer {token}", *OPTIONS.split()]
        command += ["--max-examples", str(examples)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, "\n".join(line[:400] for line in (done.stdout + site.log).splitlines())
