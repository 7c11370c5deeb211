"""What a run is given, and what it returns."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from flawboard_eval.datasets.model import Sample, Subset
from flawboard_eval.limits import GIB
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.task import Task


@dataclass(frozen=True)
class Sandbox:
    """The operator's choices."""

    python: Path | None = None  # The runtime's interpreter. By default it is this process's own.
    gpu: bool = False
    private: tuple[Path, ...] = ()  # If one of these would show inside, the sandbox does not start.


@dataclass(frozen=True)
class ModelTrack:
    task: Task
    subsets: list[Subset]
    options: Options | None = None


@dataclass(frozen=True)
class ModelImage:
    sample: Sample  # With its files. Its labels are never read.
    as_stored: bool = False  # Whether its orientation tag is to be ignored.


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    memory_bytes: int = 8 * GIB  # Of all the model's processes together.
    scratch_bytes: int = 4 * GIB  # The unpacked entry counts too. The scratch folder lies in memory.
    processes: int = 512  # Threads count too.
    load_seconds: float = 300
    image_seconds: float = 60
    total_seconds: float = 4 * 3600
    answer_bytes: int = GIB // 2  # For one image.
    predictions_bytes: int = 64 * GIB  # The whole file.
    log_bytes: int = 64 << 20  # All that is printed. Only its beginning and its end are kept.


class Runtime(msgspec.Struct, frozen=True):
    """The Python environment that models run in."""

    python: str  # Its version.
    packages: dict[str, str]  # Each one's version, by name.


class Hardware(msgspec.Struct, frozen=True):
    processor: str
    gpu: str  # Empty where the model got none.
    threads: int

    @property
    def label(self) -> str:
        """Equal for runs whose latencies can be compared."""
        threads = f"{self.threads} thread{'s' * (self.threads != 1)}"
        return ", ".join(part for part in (self.gpu, self.processor, threads) if part)


class Readiness(msgspec.Struct, frozen=True):
    problem: str  # What to install or allow. Empty if the sandbox starts.
    runtime: Runtime | None = None
    hardware: Hardware | None = None


class Drawing(msgspec.Struct, frozen=True):
    image: str  # The sample's path.
    jpeg: bytes


class RunResult(msgspec.Struct, frozen=True, kw_only=True):
    times_ms: list[float]  # In the order in which the images were given.
    latency_ms: float  # Their median.
    p95_ms: float
    peak_memory_bytes: int
    load_seconds: float
    hardware: Hardware
    runtime: Runtime
    log: str
    drawings: list[Drawing]
