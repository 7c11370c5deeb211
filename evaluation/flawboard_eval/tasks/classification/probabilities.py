"""The columns of a table that hold each class's probability."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.io.names import name_key
from flawboard_eval.io.tables import Table, heading_of
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_eval.scoring.readers.image_rows import IMAGE_HEADINGS, ImageRows

WORDS = "p|prob|proba|probability|score|conf|confidence|pred"
AFFIX = re.compile(rf"^({WORDS})_|_({WORDS})$")  # prob_crack, crack_probability
ROUNDING = 0.005  # How far a probability with two decimals may be from its value.
MOST_ROUNDING = 0.1  # Of a whole row.


def probability_columns(table: Table, names: list[str]) -> dict[int, str]:
    """Each class's heading, by its index in `names`. Classes without a column are left out."""
    columns: dict[int, str] = {}
    spellings = _spellings(names)
    for heading in table.columns:
        index = None if heading in IMAGE_HEADINGS else _class_of(heading, spellings, good=len(names) - 1)
        if index is not None and columns.setdefault(index, heading) != heading:
            raise Refused(
                f"{table.source}: the columns `{brief(columns[index])}` and `{brief(heading)}` are both for the class "
                f"“{brief(names[index])}”. Keep one."
            )
    return columns


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", name_key(text))


def _spellings(names: list[str]) -> dict[str, int]:
    """Headings lose their punctuation and whatever is in brackets. A spelling that fits two classes means neither."""
    spellings: dict[str, int] = {}
    for spell in (lambda name: _letters(heading_of(name)), _letters):
        spelt = [spell(name) for name in names]
        spellings |= {letters: index for index, letters in enumerate(spelt) if spelt.count(letters) == 1}
    return spellings


def _class_of(heading: str, spellings: dict[str, int], good: int) -> int | None:
    bare = AFFIX.sub("", heading, count=1)
    for name in (heading, bare):
        if _letters(name) in spellings:
            return spellings[_letters(name)]
    return good if is_good(bare) else None


def read_probabilities(rows: ImageRows, columns: dict[int, str], names: list[str]) -> NDArray[np.float64]:
    """(rows, classes). The class of defect-free images may have no column, and then has the probability 0."""
    table = rows.table
    if missing := [name for index, name in enumerate(names[:-1]) if index not in columns]:
        raise Refused(
            f"{table.source} has probabilities for {some((names[index] for index in columns), 4)}, but none for "
            f"{some(missing, 12)}. Add a column for each class, with its name as the heading."
        )
    probability = np.zeros((len(table), len(names)))
    for index, heading in columns.items():
        probability[:, index] = rows.numbers(heading)
    require_distributions(probability, table.place, lacking="" if len(names) - 1 in columns else names[-1])
    return probability


def require_distributions(probability: NDArray[np.float64], place: Callable[[int], str], lacking: str) -> None:
    """`lacking` is the class that has no column, if any."""
    with np.errstate(over="ignore", invalid="ignore"):
        totals = probability.sum(axis=1)
    slack = min(ROUNDING * probability.shape[1], MOST_ROUNDING) + 1e-9
    outside = ((probability < 0) | (probability > 1 + 1e-6)).any(axis=1)

    def not_probabilities(row: int) -> str:
        are_percent = probability[row].min() >= 0 and abs(totals[row] - 100) <= 100 * slack
        cure = "Divide percentages by 100" if are_percent else "Turn logits into probabilities with a softmax"
        span = f"{probability[row].min():g} to {probability[row].max():g}"
        return f"{place(row)}: the values run from {span}, but a probability lies between 0 and 1. {cure}."

    def wrong_total(row: int) -> str:
        cure = "Divide each by their sum"
        if lacking and totals[row] < 1:
            cure = f"Add the column `{lacking}` for defect-free images, or divide each by their sum"
        return f"{place(row)}: the probabilities add up to {totals[row]:.4g}, and not to 1. {cure}."

    faults = Faults()
    faults.add_where("range", outside, not_probabilities)
    faults.add_where("total", ~outside & (np.abs(totals - 1) > slack), wrong_total)
    faults.raise_any()
