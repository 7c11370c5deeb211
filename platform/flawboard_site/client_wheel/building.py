"""The client's wheel, built from the very files that this site runs. It needs no network and no checkout."""

import tempfile
from functools import cache
from pathlib import Path

from flawboard_site import PACKAGE

PACKAGES = ("client/flawboard", "evaluation/flawboard_eval")
OTHER_FILES = ("LICENSE", "client/pyproject.toml", "client/wheel-files")
PACKED = Path(__file__).with_name("repository")  # Where the full install's wheel has the other files.


@cache
def client_wheel() -> bytes:
    """The same files give the same bytes, so all web processes agree."""
    from hatchling.builders.wheel import WheelBuilder

    with tempfile.TemporaryDirectory() as scratch:
        for name, source in _sources().items():
            link = Path(scratch, name)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(source)
        (wheel,) = WheelBuilder(f"{scratch}/client").build(directory=scratch, versions=["standard"])
        return Path(wheel).read_bytes()


def _sources() -> dict[str, Path]:
    """Where each part of the repository that the client is made of lies now."""
    if not PACKED.is_dir():
        return {name: PACKAGE.parents[1] / name for name in (*PACKAGES, *OTHER_FILES)}
    installed = {name: PACKAGE.with_name(Path(name).name) for name in PACKAGES}
    return installed | {name: PACKED / name for name in OTHER_FILES}
