"""The site's own settings, on a data folder that lasts for one test run."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("FLAWBOARD_")]:
    del os.environ[name]
os.environ["FLAWBOARD_DATA"] = _folder = tempfile.mkdtemp(prefix="flawboard-tests-")
os.environ["FLAWBOARD_REQUESTS_PER_MINUTE"] = "1000000"
atexit.register(shutil.rmtree, _folder, ignore_errors=True)

if os.environ.get("TEST_DATABASE") == "postgresql":
    from tests.services import Postgres

    _server = Postgres().start()
    atexit.register(_server.remove)
    os.environ["FLAWBOARD_DATABASE_URL"] = _server.url

from flawboard_site.settings import *  # noqa: E402, F403
from flawboard_site.settings import DATA, DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(DATA / "test.sqlite3")}  # A file, so that threads really contend.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
