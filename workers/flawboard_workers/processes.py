"""Child processes that do not outlive their parent."""

import ctypes
import os
import signal
import sys

SET_PARENT_DEATH_SIGNAL = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent() -> None:
    """For `preexec_fn`. Linux then ends the child when the thread that started it ends, even by kill -9."""
    if _prctl:
        _prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def signal_group(leader: int, number: int) -> None:
    try:
        os.killpg(leader, number)
    except ProcessLookupError, PermissionError:
        return
