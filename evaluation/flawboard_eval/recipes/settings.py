"""One setting of a baseline recipe: its default, its meaning and the values that it takes."""

from dataclasses import dataclass
from typing import Any

import msgspec

from flawboard_eval.io.switches import SWITCHES
from flawboard_eval.refusals import Refused, brief, some

Value = bool | int | float | str
WANTED = {bool: "on or off", int: "a whole number", float: "a number such as 0.5", str: "text"}


def _untyped(text: str, kind: type) -> Any:
    if kind is bool:
        return SWITCHES[text.strip().lower()]
    return text if kind is str else int(number) if (number := float(text)).is_integer() else number


@dataclass(frozen=True)
class Setting:
    default: Value  # Its type is the setting's.
    meaning: str
    lowest: float | None = None
    highest: float | None = None
    choices: tuple[str, ...] = ()
    server_path: bool = False  # It names a folder on the worker, which only an administrator may do.

    def read(self, name: str, given: Any) -> Value:
        kind = type(self.default)
        try:
            value: Value = msgspec.convert(_untyped(given, kind) if isinstance(given, str) else given, kind)
        except (ValueError, KeyError) as error:
            raise Refused(f"The setting {name} must be {WANTED[kind]}, not “{brief(given)}”.") from error
        if self.choices and (value := str(value).strip().lower()) not in self.choices:
            raise Refused(f"The setting {name} must be one of: {some(self.choices)}.")
        low, high = -1e18 if self.lowest is None else self.lowest, 1e18 if self.highest is None else self.highest
        if not isinstance(value, str) and not low <= value <= high:
            raise Refused(f"The setting {name} must be between {low:g} and {high:g}.")
        return value


SHARE = {"train_share": Setting(1.0, "The share of the training images to use, drawn by the seed.", 0.001, 1)}
