"""Score damaged copies of one good file, under a cap on memory. Only a score or a refusal will do."""

import json
import resource
import sys
from pathlib import Path

import numpy as np

import flawboard
from flawboard_eval.scoring.warm_up import compile_kernels

ODD = [
    b"NaN",
    b"-1",
    b"1e999",
    b"99999999999999999999999",
    b"null",
    b'"',
    b"[]",
    b"{}",
    b"\0",
    b"\xff\xfe",
    b"[" * 5000,
    b"\n",
    b",",
    b"0",
]


def damaged(raw, rng):
    for _ in range(12):
        yield raw[: rng.integers(len(raw))]
    for _ in range(45):
        copy = bytearray(raw)
        for at in rng.integers(len(raw), size=rng.integers(1, 4)):
            copy[at] = rng.integers(256)
        yield bytes(copy)
    for _ in range(45):
        at = rng.integers(len(raw))
        yield raw[:at] + ODD[rng.integers(len(ODD))] + raw[at + rng.integers(4) :]


def main(jobs):
    compile_kernels()
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (held + (2 << 30),) * 2)
    rng, outcomes = np.random.default_rng(0), {"scored": 0, "refused": 0}
    for truth, task, predictions, victim in jobs:
        good = Path(victim).read_bytes()
        sound_truth = flawboard.load_truth(truth, task)
        flawboard.score(sound_truth, predictions)
        in_truth = Path(victim).is_relative_to(truth)
        for content in damaged(good, rng):
            Path(victim).write_bytes(content)
            try:
                loaded = flawboard.load_truth(truth, task) if in_truth else sound_truth
                report = flawboard.score(loaded, predictions, resamples=3)
                json.dumps(report.as_dict(), allow_nan=False)
                outcomes["scored"] += 1
            except flawboard.Refused:
                outcomes["refused"] += 1
            except BaseException:
                print(victim, content[:2000], file=sys.stderr)
                raise
        Path(victim).write_bytes(good)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
