"""The Django site: models, rules, pages and REST API."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel has the templates and the examples in the package, and a checkout keeps them at its root.
IS_WHEEL = (PACKAGE / "templates").is_dir()
TEMPLATE_FOLDER = PACKAGE / "templates" if IS_WHEEL else PACKAGE.parents[1] / "templates"
EXAMPLE_FOLDER = PACKAGE / "examples" if IS_WHEEL else PACKAGE.parents[1] / "examples" / "training"


def setup() -> None:
    """Make the models usable from a command or a worker."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flawboard_site.settings")
    django.setup()
