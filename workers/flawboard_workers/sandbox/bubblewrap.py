"""The options for bubblewrap, which decide all that exists inside the sandbox."""

import os
import shutil
import sys
from itertools import chain
from pathlib import Path

from flawboard_eval.refusals import brief
from flawboard_workers.sandbox.failures import SandboxUnavailable
from flawboard_workers.sandbox.hardware import VISIBLE_GPUS
from flawboard_workers.sandbox.interface import Limits, Sandbox
from flawboard_workers.sandbox.runtime import Installation

# Places inside.
SCRATCH = "/tmp"
ENTRY = "/entry"
CODE = "/sandbox"
PACKAGE = "flawboard_sandbox"

NOBODY = "65534"
SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
LIBRARY_INDEXES = ("/etc/ld.so.cache", "/etc/alternatives")  # Debian finds its BLAS through the links in the second.
PROCESSOR_FACTS = "/sys/devices/system/cpu"
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
GPU_LIBRARIES = ("/usr/local/nvidia/lib64", "/usr/local/cuda/lib64")
GPU_FACTS = ("/sys/bus/pci", "/sys/devices", "/sys/module/nvidia", "/sys/module/nvidia_uvm")

INSTALL = "Install it with `apt install bubblewrap`, `dnf install bubblewrap` or from conda-forge."
ALLOW = (
    "Allow this user to create user namespaces. Ubuntu needs an AppArmor profile for bwrap, and Docker needs the "
    "security options seccomp=unconfined, apparmor=unconfined and systempaths=unconfined. "
    "docs/how-to/run-models-safely.md has the steps."
)


def find_program() -> str:
    if sys.platform != "linux":
        raise SandboxUnavailable("Models run only on Linux, where bubblewrap can confine them.")
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxUnavailable(f"Models need bubblewrap, and the program bwrap is not on the PATH. {INSTALL}")
    return program


def explain(printed: str) -> str:
    """Why the sandbox did not start, from what bubblewrap or the runtime's Python printed."""
    said = brief(printed.strip().rpartition("\n")[2], 300).rstrip(".")
    if "Unknown option" in said:
        return f"This bubblewrap is too old ({said}). Models need version 0.8 or later. {INSTALL}"
    if "No module named 'numpy'" in said:
        return "The runtime has no numpy. Install numpy in it, and onnxruntime for ONNX entries."
    if said.startswith("bwrap:") and "execvp" not in said:
        return f"The sandbox cannot start ({said}). {ALLOW}"
    return f"The runtime's Python does not start in the sandbox ({said or 'it printed nothing'}). Name another runtime."


def options_for(sandbox: Sandbox, installation: Installation, entry: Path, limits: Limits, threads: int) -> list[str]:
    variables = environment(sandbox, threads)
    return [
        *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
        *("--new-session", "--die-with-parent", "--uid", NOBODY, "--gid", NOBODY, "--hostname", "sandbox"),
        "--clearenv",
        *chain.from_iterable(("--setenv", name, value) for name, value in variables.items()),
        *("--size", str(limits.scratch_bytes), "--tmpfs", SCRATCH, "--chdir", SCRATCH),
        *chain.from_iterable(("--ro-bind", str(path), str(path)) for path in _read_only(sandbox, installation)),
        *("--ro-bind", str(Path(__file__).with_name("inside")), f"{CODE}/{PACKAGE}"),
        *("--ro-bind", str(entry.resolve()), ENTRY),
        *_devices(sandbox.gpu),
        *("--proc", "/proc"),
        *(() if sandbox.gpu else ("--remount-ro", "/proc")),  # CUDA names its threads by writing there.
        *("--remount-ro", "/"),
    ]


def environment(sandbox: Sandbox, threads: int) -> dict[str, str]:
    variables = {
        "HOME": SCRATCH,
        "USER": "model",
        "LANG": "C.UTF-8",
        "OMP_NUM_THREADS": str(threads),
        "ORT_DISABLE_TELEMETRY": "1",
    }
    if sandbox.gpu:
        variables["LD_LIBRARY_PATH"] = ":".join(GPU_LIBRARIES)
        variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # As nvidia-smi numbers them.
        variables[VISIBLE_GPUS] = os.environ.get(VISIBLE_GPUS, "0")
    return variables


def _read_only(sandbox: Sandbox, installation: Installation) -> list[Path]:
    system = [*SYSTEM_LIBRARIES, *LIBRARY_INDEXES, PROCESSOR_FACTS]
    if sandbox.gpu:
        system += [*GPU_LIBRARIES, *GPU_FACTS]
    wanted = {*map(Path, system), installation.executable, *installation.libraries, *installation.package_folders}
    present = {path for path in wanted if path.exists()}
    outermost = sorted(path for path in present if present.isdisjoint(path.parents))
    for private in sandbox.private:
        for path in outermost:
            if private.resolve().is_relative_to(path.resolve()):
                raise SandboxUnavailable(f"{private} lies in {path}, which models can read. Move it out of there.")
    return outermost


def gpu_devices() -> list[str]:
    return sorted(map(str, Path("/dev").glob("nvidia*")))


def _devices(gpu: bool) -> list[str]:
    """Not bubblewrap's own /dev, which is a second writable folder, and one without a limit."""
    devices = [*DEVICES, *(gpu_devices() if gpu else ())]
    links = {"shm": SCRATCH, "fd": "/proc/self/fd", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2"}
    return [
        *chain.from_iterable(("--dev-bind", device, device) for device in devices),
        *chain.from_iterable(("--symlink", target, f"/dev/{name}") for name, target in links.items()),
    ]
