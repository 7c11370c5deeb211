"""A small file system that can really be filled. It exists only for one process and its children, and needs no root."""

import errno
import subprocess
import threading
from contextlib import contextmanager

from tests.services import program

NOBODY = 65534  # PostgreSQL refuses to run as root, and wants a user that the system knows.


def run_with_disk(command, mount_point, megabytes, **options):
    mount_point.mkdir(parents=True)
    everything_else = ["--dev-bind", "/", "/", "--die-with-parent", "--unshare-user", "--uid", NOBODY]
    disk = ["--size", megabytes << 20, "--perms", "0700", "--tmpfs", mount_point]
    return subprocess.run([program("bwrap"), *map(str, [*everything_else, *disk, *command])], check=True, **options)


@contextmanager
def filled(mount_point):
    """It takes up whatever is freed meanwhile, too."""
    assert mount_point.is_mount(), "Only a disk of our own may be filled."
    path = mount_point / "filler"
    released = threading.Event()
    with path.open("wb", buffering=0) as filler:

        def keep_full():
            while not released.wait(0.02):
                _fill(filler)

        _fill(filler)
        keeper = threading.Thread(target=keep_full)
        keeper.start()
        try:
            yield
        finally:
            released.set()
            keeper.join()
            path.unlink()


def _fill(file):
    try:
        while True:
            file.write(bytes(1 << 20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
