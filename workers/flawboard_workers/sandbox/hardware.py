"""What a model runs on."""

import os
import platform
import re
import subprocess
from pathlib import Path

from flawboard_workers.sandbox.failures import SandboxUnavailable
from flawboard_workers.sandbox.interface import Hardware

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


def find_hardware(gpu: bool) -> Hardware:
    named = re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = " ".join(named[1].split()) if named else platform.machine()
    return Hardware(processor, _gpu_name() if gpu else "", os.process_cpu_count() or 1)


def _gpu_name() -> str:
    first = os.environ.get(VISIBLE_GPUS, "0").split(",")[0]
    command = ["nvidia-smi", f"--id={first}", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.run(command, capture_output=True, check=True, text=True, timeout=120).stdout.strip()
    except (OSError, subprocess.SubprocessError) as error:
        raise SandboxUnavailable(
            "Models are to get a GPU, but nvidia-smi finds none. Install NVIDIA's driver, or run them without a GPU."
        ) from error
