"""Find the few folders that make up a Python environment, and the packages in them."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from flawboard_eval.refusals import brief
from flawboard_workers.sandbox.failures import SandboxUnavailable
from flawboard_workers.sandbox.interface import Runtime

OLDEST_PYTHON = (3, 12)
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
DESCRIBE = """
import json, sys
print(json.dumps([sys.version_info[:3], getattr(sys, "_base_executable", ""), [sys.base_prefix, sys.prefix], sys.path]))
"""


class _Description(msgspec.Struct, array_like=True):
    version: tuple[int, int, int]
    executable: str  # Not a virtual environment's link or copy, but the interpreter that it was made from.
    prefixes: list[str]
    search_path: list[str]


@dataclass(frozen=True)
class Installation:
    runtime: Runtime
    executable: Path
    libraries: list[Path]  # The standard library, and native libraries that were installed beside it.
    package_folders: list[Path]


def find_installation(python: Path | None) -> Installation:
    """A package that is installed as a link to a checkout is left out, since data and secrets may lie there."""
    description = _describe(python or Path(sys.executable))
    version = ".".join(map(str, description.version))
    if description.version < OLDEST_PYTHON:
        raise SandboxUnavailable(f"The runtime has Python {version}. Name one with Python 3.12 or later.")
    prefixes = [Path(prefix).resolve() for prefix in description.prefixes]
    libraries = [prefix / name for prefix in prefixes for name in ("lib", "lib64") if (prefix / name).is_dir()]
    folders = [path.resolve() for path in map(Path, description.search_path) if path.name in PACKAGE_FOLDERS]
    folders = [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
    runtime = Runtime(version, _packages(folders))
    return Installation(runtime, Path(description.executable).resolve(), libraries, folders)


def _describe(python: Path) -> _Description:
    try:
        answer = subprocess.run([python, "-I", "-c", DESCRIBE], capture_output=True, check=True, timeout=120)
        return msgspec.json.decode(answer.stdout, type=_Description)
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
        cause = getattr(error, "strerror", None) or "it does not answer as Python does"
        raise SandboxUnavailable(
            f"The runtime {brief(python, 300)} cannot be started: {cause}. Name an environment's bin/python."
        ) from error


def _packages(folders: list[Path]) -> dict[str, str]:
    """From the names of their metadata folders, which is a hundred times quicker than reading what is in them."""
    packages: dict[str, str] = {}
    for folder in folders:
        for metadata in (*folder.glob("*-*.dist-info"), *folder.glob("*-*.egg-info")):
            name, version, *_ = metadata.stem.split("-")
            packages.setdefault(name.lower().replace("_", "-"), version)
    packages.pop("flawboard", None)  # A model cannot count on importing it.
    return dict(sorted(packages.items()))
