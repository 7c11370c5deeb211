"""The Django site: models, rules, pages and REST API."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel has the templates in the package, and a checkout keeps them at its root.
TEMPLATE_FOLDER = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parents[1] / "templates"


def setup() -> None:
    """Make the models usable from a command or a worker."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flawboard_site.settings")
    django.setup()
