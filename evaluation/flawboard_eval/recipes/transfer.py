"""How a model that was trained on one dataset's subsets and classes answers for another's."""

from collections.abc import Sequence

from flawboard_eval.datasets.model import Subset
from flawboard_eval.refusals import Refused, brief, some


def teacher(trained: Sequence[Subset], target: Subset) -> Subset:
    """The subset whose model predicts on this one: its namesake, or the only one."""
    choices = [one for one in trained if one.name == target.name] or trained
    if len(choices) != 1:
        wanted = f"the subset “{brief(target.name)}”" if target.name else "a dataset without subsets"
        raise Refused(f"No model fits {wanted}. Those trained would be for: {some(one.name for one in trained)}.")
    return choices[0]


def namesakes(trained: Subset, target: Subset) -> list[int | None]:
    """For each class that was trained on, its index in the target, where it has one. Letter case does not count."""
    index = {one.name.casefold(): at for at, one in enumerate(target.classes)}
    exact = {one.name: at for at, one in enumerate(target.classes)}
    return [exact.get(one.name, index.get(one.name.casefold())) for one in trained.classes]
