"""How many entries it takes to read a public part's labels out of its scores: `python -m benchmarks.readout`.

It is a simulation on synthetic anomaly tracks, scored by the real scorer. The simulated team sees the image AUROC and
image AP of each entry to four decimals, and is told how many public images are good and how many defective. It puts a
few unknown images at the top of each entry, and keeps those guesses about them that would give the figures it got.
"""

import math
import statistics
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.model import PRIVATE, PUBLIC, Category, Dataset, Labels, Sample, Subset
from flawboard_eval.scoring.evaluation import Truth, evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.task import TASKS

UNSCORED, GOOD, DEFECTIVE = STATES = (0, 1, 2)  # What an image is to the public board.
DAILY_QUOTA, DECIMALS = 5, 4
DEFECTIVE_SHARE = 0.4
MOST_GUESSES = 200_000
MOST_MARKERS = 40  # Images that are known already. Between unknown ones, they tell those apart.
PUBLIC_SIZES, SEEDS = (30, 100, 300, 1000), 5


@dataclass(frozen=True)
class Track:
    states: NDArray[np.int8]  # (images,)
    truth: Truth

    @classmethod
    def synthetic(cls, public_size: int, rng: np.random.Generator) -> Track:
        """Half of its hidden images are public."""
        defective = round(public_size * DEFECTIVE_SHARE)
        states = rng.permutation(np.repeat(STATES, [public_size, public_size - defective, defective])).astype(np.int8)
        samples = [
            Sample("", "test", f"{index}.png", index, 8, 8, Labels(kind=0 if state == DEFECTIVE else None), part=part)
            for index, state in enumerate(states)
            for part in [PRIVATE if state == UNSCORED else PUBLIC]
        ]
        return cls(states, Truth(Dataset("folders", [Subset("", [Category(1, "flaw")])], samples), TASKS["anomaly"]))

    def figures(self, top: list[int]) -> tuple[float, float]:
        """What a team is shown for an entry that scores these images highest, in this order, and ties the rest."""
        scores = dict.fromkeys(range(len(self.states)), 0) | {image: len(top) - at for at, image in enumerate(top)}
        metrics = evaluate(self.truth, Submitted("entry", values=scores), resamples=0)[PUBLIC].metrics
        return round(metrics["image_auroc"], DECIMALS), round(metrics["image_ap"], DECIMALS)


def expected_figures(columns: list[NDArray[np.int8]], good: int, defective: int) -> tuple[NDArray[np.float64], ...]:
    """AUROC and AP under each guess. `columns` has the guessed states of each top image, from the highest down."""
    goods_above = defects_above = pairs = precisions = 0
    for states in columns:
        found = states == DEFECTIVE
        defects_above, goods_above = defects_above + found, goods_above + (states == GOOD)
        pairs = pairs + found * (good - goods_above)
        precisions = precisions + found * defects_above / np.maximum(defects_above + goods_above, 1)
    tied = defective - defects_above
    auroc = (pairs + tied * (good - goods_above) / 2) / (good * defective)
    return auroc, (precisions + tied * defective / (good + defective)) / defective


def entries_to_read_out(public_size: int, seed: int) -> int:
    rng = np.random.default_rng(seed)
    track = Track.synthetic(public_size, rng)
    good, defective = (int((track.states == state).sum()) for state in (GOOD, DEFECTIVE))
    untried, known, entries = list(range(len(track.states))), {}, 0
    guesses: dict[int, NDArray[np.int8]] = {}  # For each image in doubt, its state under each guess.
    count = 1
    while untried or guesses:
        while untried and count * len(STATES) <= MOST_GUESSES:
            guesses = {image: np.repeat(states, len(STATES)) for image, states in guesses.items()}
            guesses[untried.pop()] = np.tile(np.int8(STATES), count)
            count *= len(STATES)
        markers = [image for image, state in known.items() if state != UNSCORED][-MOST_MARKERS:]
        top = rng.permutation([*guesses, *markers]).tolist()
        expected = expected_figures([guesses.get(image, known.get(image)) for image in top], good, defective)
        misses = np.abs(np.array(expected).T - track.figures(top))
        fits = (misses <= 0.5001 * 10**-DECIMALS).all(axis=1)
        entries, count = entries + 1, int(fits.sum())
        guesses = {image: states[fits] for image, states in guesses.items()}
        for image in [image for image, states in guesses.items() if (states == states[0]).all()]:
            known[image] = guesses.pop(image)[0]
    if [known[image] for image in range(len(track.states))] != track.states.tolist():
        raise SystemExit("The labels that were read out are wrong.")
    return entries


def main() -> None:
    print(f"| Public images | Entries: median (range) of {SEEDS} | Days at {DAILY_QUOTA} a day |\n|---|---|---|")
    for size in PUBLIC_SIZES:
        entries = [entries_to_read_out(size, seed) for seed in range(SEEDS)]
        median = statistics.median(entries)
        print(
            f"| {size:,} | {median} ({min(entries)} to {max(entries)}) | {math.ceil(median / DAILY_QUOTA)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
