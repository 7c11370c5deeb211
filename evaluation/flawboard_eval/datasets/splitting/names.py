"""Whether the names of hidden images would give their labels away."""

import re
from collections import Counter, defaultdict
from itertools import chain

from scipy.stats import hypergeom

from flawboard_eval.datasets.model import Sample, Subset
from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.datasets.splitting.stratification import GOOD
from flawboard_eval.refusals import brief

CHANCE = 1e-3  # That any one token would seem to tell a class by luck.
FEWEST_GROUPS = 4  # A token that fewer leak groups have is not tested.


def how_names_reveal_labels(samples: list[Sample], subset: Subset) -> str | None:
    """For one subset's labelled images. None if they do not."""
    classes = [sample.labels.categories or {GOOD} if sample.labels else set() for sample in samples]
    holders: dict[str, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        for token in _tokens(sample.name):
            holders[token].append(index)
    class_names = " ".join(category.name for category in subset.classes)
    class_words = set(re.findall(r"[^\W\d_]{3,}", class_names.casefold())) - {"class"}
    totals = Counter(chain.from_iterable(classes))
    shared = {token: images for token, images in holders.items() if len(images) < len(samples)}
    tests = sum(len(images) >= FEWEST_GROUPS for images in shared.values())
    for token, images in shared.items():
        example = f"“{brief(token.split()[0])}” in {brief(samples[images[0]].name)}"
        if token in class_words or (token.isalpha() and is_good(token)):
            return f"{example} names a label"
        if len({samples[index].group for index in images}) < FEWEST_GROUPS:
            continue
        counts = Counter(category for index in images for category in classes[index])
        for category, count in counts.items():
            if count >= 0.9 * len(images):
                by_luck = hypergeom.sf(count - 1, len(samples), totals[category], len(images))
                if by_luck * tests < CHANCE:
                    name = "defect-free" if category == GOOD else subset.classes[category].name
                    return f"{example} marks the images that are {brief(name)}"
    return None


def _tokens(name: str) -> set[str]:
    """Its words, and each word or number with its position."""
    fields = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    words = {field for field in fields if not field.isdigit()}
    return words | {f"{field} {position}" for position, field in enumerate(fields)}
