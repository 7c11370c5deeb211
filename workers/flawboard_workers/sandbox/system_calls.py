"""A seccomp filter for the few system calls that namespaces do not confine and that no model needs."""

import errno
import os
import platform
import socket
import struct
from typing import NamedTuple

from flawboard_workers.sandbox.failures import SandboxUnavailable


class Numbers(NamedTuple):
    """A call's number on each processor. Where aarch64 lacks an old call, its successor stands in."""

    x86_64: int
    aarch64: int


ARCHITECTURE = Numbers(0xC000003E, 0xC00000B7)
SOCKET = Numbers(41, 198)
SOCKET_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)  # Not vsock, which no network namespace closes.
REFUSED = {
    # The worker's kernel keyring is inherited, and the kernel's log is everyone's.
    "add_key": Numbers(248, 217),
    "request_key": Numbers(249, 218),
    "keyctl": Numbers(250, 219),
    "syslog": Numbers(103, 116),
    # Control over bubblewrap's own process inside, which ends the others when the worker dies.
    "ptrace": Numbers(101, 117),
    "process_vm_writev": Numbers(311, 271),
    # Large parts of the kernel, where its holes are often found.
    "bpf": Numbers(321, 280),
    "perf_event_open": Numbers(298, 241),
    "userfaultfd": Numbers(323, 282),
    "io_uring_setup": Numbers(425, 425),
    # Access lists are another way to change a file's mode.
    "setxattr": Numbers(188, 5),
    "lsetxattr": Numbers(189, 6),
    "fsetxattr": Numbers(190, 7),
    "setxattrat": Numbers(463, 463),
}
# Memory that is counted against no process. A GPU's driver may need these calls, and holds such memory anyway.
UNCOUNTED_MEMORY = {
    "memfd_create": Numbers(319, 279),
    "memfd_secret": Numbers(447, 447),
    "shmget": Numbers(29, 194),
    "msgget": Numbers(68, 186),
    "semget": Numbers(64, 190),
}
# Under a worker that is root, a model owns the host's /dev/null. It could change that file's mode, or leave a message
# for a later run in its dates. So there these succeed and do nothing, which lets a model still copy files.
OWNERS_CALLS = {
    "chmod": Numbers(90, 53),
    "fchmod": Numbers(91, 52),
    "fchmodat": Numbers(268, 53),
    "fchmodat2": Numbers(452, 452),
    "utime": Numbers(132, 88),
    "utimes": Numbers(235, 88),
    "futimesat": Numbers(261, 88),
    "utimensat": Numbers(280, 88),
}

# Classic BPF, as seccomp(2) describes it.
LOAD, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
AT_NUMBER, AT_ARCHITECTURE, AT_FIRST_ARGUMENT, AT_THIRD_ARGUMENT = 0, 4, 16, 32
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
SUCCEED = FAIL_WITH | 0
FIRST_X32_CALL = 0x40000000


def seccomp_filter(gpu: bool) -> bytes:
    machine = platform.machine()
    if machine not in Numbers._fields:
        raise SandboxUnavailable(f"Models run only on x86_64 and aarch64 processors, and this one is {machine}.")
    absent = FAIL_WITH | errno.ENOSYS
    program = [_step(LOAD, AT_ARCHITECTURE), *_return_unless(getattr(ARCHITECTURE, machine), absent)]
    program += [_step(LOAD, AT_NUMBER), _step(JUMP_IF_AT_LEAST, FIRST_X32_CALL, otherwise=1), _step(RETURN, absent)]
    for numbers in (REFUSED if gpu else REFUSED | UNCOUNTED_MEMORY).values():
        program += _return_if(getattr(numbers, machine), absent)
    if os.geteuid() == 0:
        program += _allow_touching(getattr(OWNERS_CALLS["utimensat"], machine))
        for numbers in OWNERS_CALLS.values():
            program += _return_if(getattr(numbers, machine), SUCCEED)
    program += [*_return_unless(getattr(SOCKET, machine), ALLOW), _step(LOAD, AT_FIRST_ARGUMENT)]
    for family in SOCKET_FAMILIES:
        program += _return_if(family, ALLOW)
    return b"".join([*program, _step(RETURN, FAIL_WITH | errno.EAFNOSUPPORT)])


def _allow_touching(utimensat: int) -> list[bytes]:
    """Without dates it must really run, since `Path.touch` learns from it whether a file exists."""
    steps = []
    for half in (AT_THIRD_ARGUMENT, AT_THIRD_ARGUMENT + 4):
        steps += [_step(LOAD, half), *_return_unless(0, SUCCEED)]
    return [_step(JUMP_IF_EQUAL, utimensat, otherwise=len(steps) + 1), *steps, _step(RETURN, ALLOW)]


def _step(code: int, value: int, then: int = 0, otherwise: int = 0) -> bytes:
    """`then` and `otherwise` are how many steps a jump skips."""
    return struct.pack("HBBI", code, then, otherwise, value)


def _return_if(value: int, result: int) -> list[bytes]:
    return [_step(JUMP_IF_EQUAL, value, otherwise=1), _step(RETURN, result)]


def _return_unless(value: int, result: int) -> list[bytes]:
    return [_step(JUMP_IF_EQUAL, value, then=1), _step(RETURN, result)]
