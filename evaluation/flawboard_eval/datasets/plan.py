"""Everything that an organizer can decide about an import. It is recorded with the version."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from flawboard_eval.datasets.findings import CHECKS, Decision, Finding
from flawboard_eval.datasets.readers import Hints
from flawboard_eval.datasets.roles import Role
from flawboard_eval.refusals import Refused, brief, misfit, some

ROBOFLOW_COPIES = r"^(.+)\.rf\.[0-9a-f]{32}"
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    # Reading
    classes: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    layout_file: Annotated[str, msgspec.Meta(max_length=1 << 20)] = ""  # Its text. By default the layout is detected.
    roles: dict[str, Role] = {}  # What the pictures are that match each pattern, whatever the layout says.
    # Remedies
    exclude: tuple[str, ...] = ()  # Images, by path or pattern.
    remap: dict[str, str] = {}  # From one class name to another.
    drop: tuple[str, ...] = ()  # Classes.
    remedies: dict[str, str] = {}  # For every finding of a check.
    forget_remedies: bool = False  # Inherit none from the version before.
    inherited: dict[str, list[Decision]] = {}  # By path. The import fills this in.
    # Splitting
    resplit: bool = False  # A dataset without a labelled test split is split in any case.
    keep_splits: bool = False  # Those that an earlier version's re-split made, in place of the files' own.
    ratios: tuple[Amount, Amount, Amount] = (60, 10, 30)  # train, val, test
    caps: tuple[Amount, Amount, Amount] | None = None  # Leak groups per class, in place of ratios.
    serial: Annotated[str, msgspec.Meta(max_length=200)] = ROBOFLOW_COPIES  # Names that match alike are one unit.
    descriptor: Literal["light", "dinov2"] = "light"
    similarity: Annotated[float, msgspec.Meta(gt=0, le=2)] | None = None  # None: the descriptor's own. Above 1: off.
    seed: Annotated[int, msgspec.Meta(ge=0)] | None = None  # None: the dataset's secret one.
    # Hiding
    open: bool = False
    hide: tuple[str, ...] = ()  # By default, the test split.
    keep_names: bool = False
    public_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.5
    parts: dict[str, Literal["public", "private", "decoy"]] = {}  # By image, in place of a deal.

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Plan:
        try:
            plan = msgspec.convert(dict(given), cls, strict=False)
            re.compile(plan.serial)
        except msgspec.ValidationError as error:
            raise Refused(f"An import option is wrong: {misfit(error)}.") from error
        except (re.error, OverflowError) as error:
            raise Refused(f"The serial pattern is not a regular expression: {error}.") from error
        for check, remedy in plan.remedies.items():
            if check not in CHECKS:
                offered = some((key for key, one in CHECKS.items() if one.remedies), 30)
                raise Refused(f"“{brief(check)}” is not a check with a remedy. Those are: {offered}.")
            if remedy not in CHECKS[check].remedies or remedy == "remap":
                offered = some(one for one in CHECKS[check].remedies if one != "remap") or "none"
                raise Refused(f"“{brief(remedy)}” is not a remedy for {check}. Its remedies are: {offered}.")
        if not (plan.caps or plan.ratios)[2]:
            raise Refused("The test split needs a share above 0.")
        if plan.open and (plan.hide or plan.parts):
            raise Refused("An open dataset has no hidden split and no parts.")
        Hints.parse(plan.classes, plan.colors, plan.layout_file, plan.roles)
        return plan

    def remedy_for(self, finding: Finding) -> str:
        """The one chosen for its check, or else the one that it inherits. Empty if there is neither."""
        if finding.check in self.remedies:
            return self.remedies[finding.check]
        for decision in self.inherited.get(finding.path, []):
            if decision.check == finding.check and decision.detail in ("", finding.detail):
                return decision.remedy
        return ""

    @property
    def hints(self) -> Hints:
        return Hints.parse(self.classes, self.colors, self.layout_file, self.roles)
