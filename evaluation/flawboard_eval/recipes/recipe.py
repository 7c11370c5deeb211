"""What a baseline recipe declares."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property

from flawboard_eval.recipes.settings import Setting, Settings, Value
from flawboard_eval.refusals import Refused, some

BASELINES = "flawboard_workers.baselines"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    label: str
    task: str  # The name of the task whose tracks it enters.
    summary: str
    trainer: str  # "module:name" of its function from Training to Trained: see flawboard_workers.baselines.interface.
    defaults: Settings  # Its class says which settings the recipe has.
    needs_torch: bool = True
    exports: bool = False  # Whether its trained model can be exported as an entry, which a model track needs.

    @cached_property
    def settings(self) -> dict[str, Setting]:
        return self.defaults.describe()

    def require_export(self) -> None:
        if not self.exports:
            raise Refused(f"{self.label} cannot export its trained model, so it cannot enter a model track.")

    def read_settings(self, given: Mapping[str, object]) -> Settings:
        """Check what someone gave, and fill in the defaults."""
        named = {name.strip().lower().replace("-", "_"): value for name, value in given.items()}
        if unknown := set(named) - set(self.settings):
            raise Refused(f"{self.name} has no setting {some(sorted(unknown))}. It has: {some(self.settings, 30)}.")
        values = {name: setting.read(name, named.get(name, setting.default)) for name, setting in self.settings.items()}
        return type(self.defaults)(**values)

    def settings_with(self, given: Mapping[str, object]) -> dict[str, Value]:
        """As `read_settings`, in the form in which a run stores them."""
        return asdict(self.read_settings(given))
