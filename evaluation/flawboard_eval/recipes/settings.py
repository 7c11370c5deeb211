"""How a recipe's settings are declared, and the groups of settings that many recipes share.

A recipe's settings are a frozen dataclass that inherits the groups that it needs. Training code reads its fields, and
the site and the command line list and check them through `Recipe.settings`.
"""

from dataclasses import dataclass, field, fields, replace

import msgspec

from flawboard_eval.io.switches import SWITCHES
from flawboard_eval.refusals import Refused, brief, some

Value = bool | int | float | str
WANTED = {bool: "on or off", int: "a whole number", float: "a number such as 0.5", str: "text"}
UNBOUNDED = 1e18
SCRATCH = "scratch"
SQUARE_SIZE = "Images are resized to a square of this side in pixels, rounded up to a multiple of 32."


@dataclass(frozen=True)
class Setting:
    default: Value  # Its type is the setting's.
    meaning: str
    lowest: float | None = None
    highest: float | None = None
    choices: tuple[str, ...] = ()
    server_path: bool = False  # It names a folder on the worker, which only an administrator may do.

    def read(self, name: str, given: object) -> Value:
        """`given` is a value, or the text that someone typed for one."""
        kind = type(self.default)
        try:
            parsed = _parse(given, kind) if isinstance(given, str) else given
            value: Value = msgspec.convert(parsed, kind)
        except (ValueError, KeyError) as error:
            raise Refused(f"The setting {name} must be {WANTED[kind]}, not “{brief(given)}”.") from error
        if self.choices:
            value = str(value).strip().lower()
            if value not in self.choices:
                raise Refused(f"The setting {name} must be one of: {some(self.choices)}.")
        lowest = -UNBOUNDED if self.lowest is None else self.lowest
        highest = UNBOUNDED if self.highest is None else self.highest
        if not isinstance(value, str) and not lowest <= value <= highest:
            raise Refused(f"The setting {name} must be between {lowest:g} and {highest:g}.")
        return value


def _parse(text: str, kind: type) -> Value:
    if kind is str:
        return text
    if kind is bool:
        return SWITCHES[text.strip().lower()]
    number = float(text)
    return int(number) if number.is_integer() else number


def setting[Kind: (bool, int, float, str)](
    default: Kind,
    meaning: str,
    lowest: float | None = None,
    highest: float | None = None,
    *,
    choices: tuple[str, ...] = (),
    server_path: bool = False,
) -> Kind:
    """Declare one field of a `Settings` class."""
    declaration = Setting(default, meaning, lowest, highest, choices, server_path)
    return field(default=default, kw_only=True, metadata={Setting: declaration})


def backbone_setting(*choices: str) -> str:
    """The first choice is the default."""
    return setting(choices[0], "The network that extracts features.", choices=choices)


@dataclass(frozen=True)
class Settings:
    """The base of every recipe's settings. To refuse values that do not go together, add a `__post_init__`."""

    def describe(self) -> dict[str, Setting]:
        """Each field's declaration, with this object's value as its default."""
        return {
            declared.name: replace(declared.metadata[Setting], default=getattr(self, declared.name))
            for declared in fields(self)
        }


@dataclass(frozen=True)
class TrainShareSettings(Settings):
    train_share: float = setting(1.0, "The share of the training images to use, drawn by the seed.", 0.001, 1)


@dataclass(frozen=True)
class EpochSettings(Settings):
    epochs: int = setting(100, "Passes over the training set.", 1, 10_000)


@dataclass(frozen=True)
class BatchSettings(Settings):
    batch: int = setting(16, "Images in one step.", 1, 1024)


@dataclass(frozen=True)
class OptimizerSettings(Settings):
    rate: float = setting(1e-4, "The learning rate.", 1e-8, 1)
    decay: float = setting(5e-5, "The weight decay.", 0, 1)


@dataclass(frozen=True)
class WeightSettings(Settings):
    weights: str = setting("pretrained", "What training starts from.", choices=("pretrained", SCRATCH))
    weights_folder: str = setting(
        "", "A folder that holds the pretrained weights, in place of the hub.", server_path=True
    )
