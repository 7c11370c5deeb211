"""How the search for copies grows with the number of entries, on simulated fingerprints."""

import sys
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Bench, Row
from flawboard_eval.integrity.copies import Entry, find_copies
from flawboard_eval.integrity.fingerprints import SKETCH_SIZE, Answers

ENTRIES, EACH, IMAGES = 100_000, 20, 1000


def _answers_of(id: int) -> Answers:
    hashes = np.random.default_rng(id).bytes(2 * IMAGES)
    return Answers(hashes, b"\xff" * (IMAGES // 8), constant=False, lowest_score=0, score_count=IMAGES)


def _seconds(count: int, seed: int) -> float:
    """In processor time. Every entry resembles one baseline, and the last is a copy of the first."""
    rng = np.random.default_rng(seed)
    sketches = rng.standard_normal((count, SKETCH_SIZE), np.float32) + rng.standard_normal(SKETCH_SIZE, np.float32)
    sketches[-1] = sketches[0] + 0.2 * rng.standard_normal(SKETCH_SIZE, np.float32)
    sketches /= np.linalg.norm(sketches, axis=1, keepdims=True)
    entries = [Entry(id, id // EACH, False, id.to_bytes(8)) for id in range(count)]
    start = time.process_time()
    found = find_copies(entries, sketches, _answers_of)
    seconds = time.process_time() - start
    if [set(copies.entries) for copies in found] != [{0, count - 1}]:
        sys.exit(f"Among {count:,} entries, the search did not find just the planted copy.")
    return seconds


def run(bench: Bench) -> Iterator[Row]:
    """A search of all pairs would take ten times the figure that it is set against."""
    many = round(ENTRIES * bench.scale)
    tenth = _seconds(many // 10, bench.seed)
    yield Row(
        f"Search for copies, {many:,} entries", _seconds(many, bench.seed), "10 × a tenth", 10 * tenth, 1 / 3, 1 / 1.5
    )
