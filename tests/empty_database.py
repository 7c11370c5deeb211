"""A migrated, empty SQLite database. Migrating takes seconds, so it is done once and the file is copied."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]
NAME = "flawboard.sqlite3"


def _schema_digest():
    digest = hashlib.sha256(f"{version('django')} {version('django-allauth')}".encode())
    for migration in sorted((ROOT / "platform/flawboard_site/migrations").glob("*.py")):
        digest.update(migration.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _template():
    template = ROOT / ".pytest_cache" / f"{_schema_digest()}.sqlite3"
    template.parent.mkdir(exist_ok=True)
    with template.with_suffix(".lock").open("w") as lock, tempfile.TemporaryDirectory(dir=template.parent) as data:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            inherited = {
                name: value for name, value in os.environ.items() if not name.startswith(("FLAWBOARD_", "DJANGO_"))
            }
            command = [sys.executable, ROOT / "manage.py", "migrate", "--verbosity=0", "--skip-checks"]
            subprocess.run(command, env=inherited | {"FLAWBOARD_DATA": data}, check=True)
            Path(data, NAME).rename(template)
    return template


def copy_to(path):
    shutil.copy(_template(), path)
