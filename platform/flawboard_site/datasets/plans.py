"""A version's import options as they are stored: just those fields of `Plan` that were given.

An option that is given with its default value differs from one that is left out, since it overrides what is inherited.
"""

from collections.abc import Mapping

from flawboard_eval.datasets.plan import Plan
from flawboard_site.datasets.models import Version
from flawboard_site.events.changes import Change, as_text

type GivenOptions = Mapping[str, object]  # By the field's name, as JSON spells them.

INHERITED = ("classes", "colors", "serial", "descriptor", "open", "hide", "keep_names", "public_share", "ratios")
INHERITED_BY_METADATA = ("group_by", "hold_out")
LOGGED_BY_KEY = ("remedies", "remap", "roles")  # Each key is a decision of its own.


def inherited_from(version: Version | None) -> dict[str, object]:
    if version is None:
        return {}
    options = {name: value for name, value in version.plan.items() if name in (*INHERITED, *INHERITED_BY_METADATA)}
    if any(map(version.plan.get, ("resplit", "hold_out", "keep_splits"))):
        options["keep_splits"] = True  # The splits carry over, not the wish to make new ones.
    return options


def merged(present: GivenOptions, changed: GivenOptions) -> dict[str, object]:
    """An empty value puts an option back to its default. It refuses options that do not make a `Plan`."""
    options = {name: value for name, value in {**present, **changed}.items() if value not in (None, "", [], {})}
    Plan.of(options)
    return options


def changes(before: GivenOptions, after: GivenOptions) -> list[Change]:
    old = _logged_values(before)
    new = _logged_values(after)
    every = [Change(field, old.get(field, ""), new.get(field, "")) for field in old | new]
    return [change for change in every if change.old != change.new]


def _logged_values(options: GivenOptions) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in options.items():
        if name in LOGGED_BY_KEY and isinstance(value, Mapping):
            values |= {f"{name}[{key}]": as_text(choice) for key, choice in value.items()}
        elif value is not False:  # A form sends every box that is not ticked.
            values[name] = as_text(value)
    return values
