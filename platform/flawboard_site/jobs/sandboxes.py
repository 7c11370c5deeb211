"""What the workers that serve the model queue say of their sandboxes. The site itself never starts one."""

import msgspec

from flawboard_site.jobs import queue


class SandboxReport(msgspec.Struct, frozen=True, kw_only=True):
    """Part of such a worker's heartbeat."""

    problem: str = ""  # Why its sandbox cannot start, and what to install or allow. The rest is then empty.
    hardware: str = ""
    python: str = ""
    packages: dict[str, str] = {}  # With their versions.
    limits: dict[str, str] = {}  # In words, such as "Memory": "4,096 MB".


def _live_reports() -> list[SandboxReport]:
    return [msgspec.convert(worker.sandbox, SandboxReport) for worker in queue.live_workers() if worker.sandbox]


def working_sandboxes() -> list[SandboxReport]:
    """Those that are alike are listed once."""
    working: list[SandboxReport] = []
    for report in _live_reports():
        if not report.problem and report not in working:
            working.append(report)
    return working


def why_no_model_runs() -> str:
    """Empty if some worker can run one."""
    problems = [report.problem for report in _live_reports()]
    if not problems:
        return "No worker that runs models is connected."
    return problems[0] if all(problems) else ""
