"""Whether the names of hidden images would give their labels away."""

import re
from collections import Counter, defaultdict

from scipy.stats import hypergeom

from flawboard_eval.datasets.model import Sample, Subset
from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.refusals import brief

CHANCE = 1e-3  # That any one token would seem to tell a class by luck.


def revealing(samples: list[Sample], subset: Subset) -> str | None:
    """How the names of one subset's labelled images reveal their labels, if they do."""
    classes = [one.labels.categories or {-1} if one.labels else set() for one in samples]
    holders: dict[str, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        fields = re.findall(r"[^\W\d_]+|\d+", sample.name.casefold())
        for token in {
            *(field for field in fields if not field.isdigit()),
            *(f"{field} {at}" for at, field in enumerate(fields)),
        }:
            holders[token].append(index)
    words = {word for one in subset.classes for word in re.findall(r"[^\W\d_]{3,}", one.name.casefold())}
    totals = Counter(category for its in classes for category in its)
    shared = {token: images for token, images in holders.items() if len(images) < len(samples)}
    for token, images in shared.items():
        example = f"“{brief(token.split()[0])}” in {brief(samples[images[0]].name)}"
        if token in words - {"class"} or (token.isalpha() and is_good(token)):
            return f"{example} names a label"
        if len(images) >= 4 and len({samples[index].group for index in images}) >= 4:
            for category, count in Counter(one for index in images for one in classes[index]).items():
                if count >= 0.9 * len(images):
                    by_luck = hypergeom.sf(count - 1, len(samples), totals[category], len(images))
                    if by_luck * sum(len(other) >= 4 for other in shared.values()) < CHANCE:
                        name = "defect-free" if category < 0 else subset.classes[category].name
                        return f"{example} marks the images that are {brief(name)}"
    return None
