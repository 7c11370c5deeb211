"""The prefix and suffix that a script adds to every image's name, as in Pred_MFNet_00123.png or 00123_mask.png."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

# An affix ends where a word or a number does, so that 00123 and 00124 do not share the prefix 0012.
TOKEN = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)
MOST_TOKENS = 24  # In one affix.


@dataclass(frozen=True)
class Affixes:
    prefix: str
    suffix: str

    def strip(self, stem: str) -> str:
        return stem[len(self.prefix) : len(stem) - len(self.suffix)]

    @property
    def words(self) -> list[str]:
        return TOKEN.findall(f"{self.prefix} {self.suffix}")


def shared_affixes(stems: Sequence[str]) -> list[Affixes]:
    """Each prefix and suffix that all the stems have. A sign or a decimal point alone is none."""
    tokens = [TOKEN.findall(stem) for stem in stems]
    first = _shared_start([stem[:MOST_TOKENS] for stem in tokens])
    last = _shared_start([stem[::-1][:MOST_TOKENS] for stem in tokens])
    prefixes = ["".join(first[:count]) for count in range(len(first) + 1)]
    suffixes = ["".join(reversed(last[:count])) for count in range(len(last) + 1)]
    shortest = min(map(len, stems))
    return [
        Affixes(prefix, suffix)
        for prefix in prefixes
        for suffix in suffixes
        if len(prefix + suffix) < shortest and re.search(r"[^\W\d]", prefix + suffix)
    ]


def _shared_start(sequences: list[list[str]]) -> list[str]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
