"""The folder in which the light client keeps `flawboard` and `flawboard_eval`.

The full install has the same two packages. If both distributions put them in one place, uninstalling or upgrading one
would delete the other's files. So the client's lie here, and are used only where there is no full install.

This module is in the client's wheel alone. It may meet a full install of any version, so it relies on none.
"""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

HERE = Path(__file__).parent


def _package_file(name: str) -> Path:
    others = [folder for folder in sys.path if folder != str(HERE)]
    files = (Path(folder, name, "__init__.py") for folder in (*others, HERE))
    return next(file for file in files if file.is_file())


def load(name: str) -> None:
    """Put the package in the place of the module that stands in for it."""
    spec = spec_from_file_location(name, _package_file(name))
    assert spec
    assert spec.loader
    package = module_from_spec(spec)
    sys.modules[name] = package
    spec.loader.exec_module(package)


@cache
def warn_of_mixed_versions() -> None:
    if _package_file("flawboard").parents[1] == HERE:
        return
    import logging
    from importlib import metadata

    client = metadata.version("flawboard-client")
    full = next((found.version for found in metadata.distributions(name="flawboard")), client)
    if full != client:
        logging.getLogger("flawboard").warning(
            f"Two versions of Flawboard are installed: the full install {full}, which is the one that runs, and the "
            f"light client {client}. Remove one, with `pip uninstall flawboard` or `pip uninstall flawboard-client`. "
            "That removes the command which they share, so then install the other again with --force-reinstall."
        )


def main() -> None:
    warn_of_mixed_versions()
    from flawboard import cli

    cli.main()
