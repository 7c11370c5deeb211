"""One setting of a baseline recipe: its default, its meaning and the values that it takes."""

from dataclasses import dataclass
from typing import Any

import msgspec

from flawboard_eval.refusals import Refused, some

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


SHARE = {"train_share": Setting(1.0, "The share of the training images to use, drawn by the seed.", 0.001, 1)}
