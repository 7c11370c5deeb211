"""The Django site: models, rules, pages and REST API."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel has the templates and the examples in the package, and a checkout keeps them at its root.
IS_WHEEL = (PACKAGE / "templates").is_dir()
TEMPLATE_FOLDER = PACKAGE / "templates" if IS_WHEEL else PACKAGE.parents[1] / "templates"
EXAMPLE_FOLDER = PACKAGE / "examples" if IS_WHEEL else PACKAGE.parents[1] / "examples" / "training"


@contextmanager
def starting_up() -> Iterator[None]:
    """Look for garbage less often. Loading code makes many objects, and the looking would take a fifth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@starting_up()
def setup() -> None:
    """Make the models usable from a command or a worker."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flawboard_site.settings")
    django.setup()
