"""How a model that was trained on one dataset's subsets and classes answers for another's."""

from collections.abc import Sequence

from flawboard_eval.datasets.model import Subset
from flawboard_eval.refusals import Refused, brief, some


def source_subset(trained: Sequence[Subset], target: Subset) -> Subset:
    """The subset whose model predicts on the target: the one of the same name, or the only one."""
    choices = [subset for subset in trained if subset.name == target.name] or trained
    if len(choices) != 1:
        wanted = f"the subset “{brief(target.name)}”" if target.name else "a dataset without subsets"
        names = some(subset.name for subset in trained)
        raise Refused(f"No model fits {wanted}. Those trained would be for: {names}.")
    return choices[0]


def matching_classes(trained: Subset, target: Subset) -> list[int | None]:
    """For each class that was trained on, its index in the target, where it has one. Letter case does not count."""
    exact = {category.name: index for index, category in enumerate(target.classes)}
    folded = {category.name.casefold(): index for index, category in enumerate(target.classes)}
    return [exact.get(category.name, folded.get(category.name.casefold())) for category in trained.classes]
