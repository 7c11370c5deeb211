"""The baseline recipes as plain declarations, so that the site can list and check them without loading any."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from flawboard_eval.refusals import Refused, brief, some

Value = bool | int | float | str


@dataclass(frozen=True)
class Setting:
    default: Value  # Its type is the setting's.
    meaning: str
    lowest: float | None = None
    highest: float | None = None
    choices: tuple[str, ...] = ()
    server_path: bool = False  # It names a folder on the worker, which only an administrator may do.

    def read(self, name: str, given: Any) -> Value:
        try:
            value: Value = msgspec.convert(given, type(self.default), strict=False)
        except msgspec.ValidationError as error:
            raise Refused(f"The setting {name} is wrong: {error}.") from error
        if self.choices and value not in self.choices:
            raise Refused(f"The setting {name} must be one of: {some(self.choices)}.")
        low, high = -1e18 if self.lowest is None else self.lowest, 1e18 if self.highest is None else self.highest
        if not isinstance(value, str) and not low <= value <= high:
            raise Refused(f"The setting {name} must be between {low:g} and {high:g}.")
        return value


@dataclass(frozen=True)
class Recipe:
    name: str
    label: str
    task: str
    summary: str
    model: str  # Where the function is that trains it: see flawboard_workers.baselines.orders.Train.
    settings: Mapping[str, Setting] = field(default_factory=dict)
    needs_torch: bool = True

    def settings_with(self, given: Mapping[str, Any]) -> dict[str, Value]:
        """Every setting, with its default where none is given."""
        if unknown := set(given) - set(self.settings):
            raise Refused(f"{self.name} has no setting {some(sorted(unknown))}. It has: {some(self.settings, 30)}.")
        return {name: one.read(name, given.get(name, one.default)) for name, one in self.settings.items()}


RECIPES: dict[str, Recipe] = {}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise Refused(f"“{brief(name)}” is not a recipe. Choose one of: {some(RECIPES, 40)}.")
    return RECIPES[name]
