"""Which images an owner means by “test on looms 7 and 8”."""

from collections.abc import Callable, Mapping

from flawboard_eval.datasets.model import Dataset
from flawboard_eval.datasets.slices import NUMBER, is_date, metadata_column, natural_order
from flawboard_eval.io.names import name_key
from flawboard_eval.refusals import Refused, brief, some


def held_out_paths(dataset: Dataset, hold_out: Mapping[str, str]) -> set[str]:
    """The labelled images that have any of the values. A value that no image has is refused as a slip."""
    labelled = [sample for sample in dataset.samples if sample.labels is not None]
    paths = set()
    for name, listed in hold_out.items():
        column = metadata_column(dataset, name)
        present = sorted(
            {sample.metadata[column] for sample in labelled if column in sample.metadata}, key=natural_order
        )
        chosen: set[str] = set()
        for wanted in map(str.strip, listed.split(",")):
            values = list(filter(_matcher(wanted), present))
            if not values:
                raise Refused(f"No labelled image has the {column} “{brief(wanted)}”. They have: {some(present, 12)}.")
            chosen.update(values)
        paths |= {sample.path for sample in labelled if sample.metadata.get(column) in chosen}
    return paths


def _matcher(wanted: str) -> Callable[[str], bool]:
    """A range holds both its ends, and either may be left out. A day, a month or a year holds all its times."""
    low, dots, high = map(str.strip, wanted.partition(".."))
    high = high if dots else low
    ends_are_numbers = all(NUMBER.fullmatch(end) for end in (low, high) if end)

    def matches(value: str) -> bool:
        if wanted and is_date(value):
            return low <= value and value[: len(high)] <= high
        if wanted and ends_are_numbers and NUMBER.fullmatch(value):
            return float(low or "-inf") <= float(value) <= float(high or "inf")
        return name_key(value) == name_key(wanted)

    return matches
