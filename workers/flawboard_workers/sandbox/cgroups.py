"""Limits that the kernel itself enforces, where systemd has delegated a cgroup to the worker's service."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from flawboard_workers.sandbox.interface import Limits

ROOT = Path("/sys/fs/cgroup")
OWN_GROUPS = Path("/proc/self/cgroup")
PREFIX = "model-"


@dataclass(frozen=True)
class Cgroup:
    folder: Path

    def add(self, process: int) -> None:
        (self.folder / "cgroup.procs").write_text(str(process))

    @property
    def ran_out_of_memory(self) -> bool:
        events = dict(line.split() for line in (self.folder / "memory.events").read_text().splitlines())
        return int(events["oom_kill"]) > 0


def delegated_folder() -> Path | None:
    """Under `Delegate=yes` and `DelegateSubgroup=`, the worker is in a subgroup, and may make others beside it."""
    try:
        own = OWN_GROUPS.read_text().partition("0::/")[2].strip()
        folder = (ROOT / own).parent
        is_delegated = os.getxattr(folder, "user.delegate") == b"1" and os.access(folder, os.W_OK)
        is_empty = not (folder / "cgroup.procs").read_text()
        has_controllers = {"memory", "pids"} <= set((folder / "cgroup.controllers").read_text().split())
    except OSError:
        return None
    return folder if is_delegated and is_empty and has_controllers else None


@contextmanager
def cgroup_for(limits: Limits) -> Iterator[Cgroup | None]:
    parent = delegated_folder()
    if parent is None:
        yield None
        return
    (parent / "cgroup.subtree_control").write_text("+memory +pids")
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        # Both lie beyond what the watcher allows, since it can say which limit was passed.
        (folder / "memory.max").write_text(str(limits.memory_bytes + limits.scratch_bytes))
        (folder / "pids.max").write_text(str(2 * limits.processes))
        if (folder / "memory.swap.max").exists():
            (folder / "memory.swap.max").write_text("0")
        yield Cgroup(folder)
    finally:
        with suppress(OSError):  # systemd removes what is left when the service stops.
            folder.rmdir()
