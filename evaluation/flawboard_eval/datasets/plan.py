"""Everything that an organizer can decide about an import. It is recorded with the version.

This is the one declaration of the import options. `import_options` describes them for the site's input and the command
line, which is built at every start, so nothing that is slow to import may be imported at the top.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta

from flawboard_eval.datasets.findings import CHECKS, REMAP, Decision, Finding
from flawboard_eval.datasets.roles import CHOICES, Role
from flawboard_eval.refusals import Refused, brief, misfit, some

if TYPE_CHECKING:
    from flawboard_eval.datasets.readers.layout import Hints

ROBOFLOW_COPIES = r"^(.+)\.rf\.[0-9a-f]{32}"

Amount = Annotated[float, Meta(ge=0, le=1e9)]
PerSplit = tuple[Amount, Amount, Amount]  # train, val, test


class Section(StrEnum):
    HIDING = "Hiding"
    SPLITTING = "Splitting"
    REMEDIES = "Classes and remedies"
    LAYOUT = "Layout"


@dataclass(frozen=True)
class Option:
    """Offers a field of `Plan` to organizers, with what its type does not say."""

    section: Section
    help: str
    metavar: str | None = None  # How a value is written.
    flag: str = ""  # On the command line, where it is not the field's name.
    repeated: bool = False  # The command line takes one item at a time, since an item may hold a comma.
    from_file: bool = False  # The command line takes the path of a file that holds the value.
    choices: Mapping[str, str] | None = None  # With their labels, where the type's own values will not do.


class Plan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    open: Annotated[
        bool, Option(Section.HIDING, "Keep every label public, and rank on the whole test split, as papers do.")
    ] = False
    keep_names: Annotated[
        bool,
        Option(
            Section.HIDING,
            "Keep the hidden images' names, for data that is already distributed. Refused where names reveal labels.",
        ),
    ] = False
    hide: Annotated[
        tuple[str, ...], Option(Section.HIDING, "The splits to hide; by default the test split.", "A,B")
    ] = ()
    public_share: Annotated[
        float, Meta(gt=0, le=1), Option(Section.HIDING, "The public part's share of a hidden split; 0.5 by default.")
    ] = 0.5
    parts: Annotated[
        dict[str, Literal["public", "private", "decoy"]],
        Option(
            Section.HIDING,
            "Each image with its part (public, private or decoy), in place of a random assignment.",
            "IMAGE=PART",
            choices={"public": "public", "private": "private", "decoy": "decoy"},
            from_file=True,
        ),
    ] = {}

    resplit: Annotated[
        bool, Option(Section.SPLITTING, "Make new, leak-free splits. Data without a test split always gets them.")
    ] = False
    ratios: Annotated[
        PerSplit, Option(Section.SPLITTING, "The shares of train, val and test; 60,10,30 by default.", "A,B,C")
    ] = (60, 10, 30)
    caps: Annotated[
        PerSplit | None,
        Option(
            Section.SPLITTING, "In place of ratios, the most leak groups per class: VISION's are 30,30,140.", "A,B,C"
        ),
    ] = None
    serial: Annotated[
        str,
        Meta(max_length=200),
        Option(
            Section.SPLITTING,
            "A regular expression. Names that match it alike are one unit; by default, Roboflow's copies.",
            "REGEX",
        ),
    ] = ROBOFLOW_COPIES
    group_by: Annotated[
        tuple[str, ...],
        Option(Section.SPLITTING, "Columns of the metadata. Images that share a value are one leak group.", "A,B"),
    ] = ()
    hold_out: Annotated[
        dict[str, str],
        Option(
            Section.SPLITTING,
            "Test on the images with these values in a column of the metadata, and on no others. "
            "For numbers and dates, a value may be a range such as 2026-03..2026-04.",
            "COLUMN=A,B",
            repeated=True,
        ),
    ] = {}
    descriptor: Annotated[
        Literal["light", "dinov2"],
        Option(
            Section.SPLITTING,
            "How defects are compared: light, or dinov2.",
            choices={"light": "Light", "dinov2": "DINOv2 (needs the baselines extra)"},
        ),
    ] = "light"
    similarity: Annotated[
        Annotated[float, Meta(gt=0, le=2)] | None,  # None: the descriptor's own.
        Option(Section.SPLITTING, "From which two defects count as the same. Above 1 turns that off."),
    ] = None
    seed: Annotated[
        Annotated[int, Meta(ge=0)] | None, Option(Section.SPLITTING, "For the split; by default a secret one.")
    ] = None

    classes: Annotated[
        tuple[str, ...],
        Option(
            Section.REMEDIES,
            "Class names in order of index, where the files have none. For label maps, background first.",
            "A,B,C",
        ),
    ] = ()
    colors: Annotated[
        tuple[str, ...],
        Option(
            Section.REMEDIES,
            "Each class's colour in label maps, as six hex digits, background first.",
            "000000,ff0000",
        ),
    ] = ()
    exclude: Annotated[
        tuple[str, ...], Option(Section.REMEDIES, "Images to leave out, by path or pattern.", "PATTERN", repeated=True)
    ] = ()
    remap: Annotated[
        dict[str, str], Option(Section.REMEDIES, "Give a class's labels another class.", "FROM=TO", repeated=True)
    ] = {}
    drop: Annotated[
        tuple[str, ...], Option(Section.REMEDIES, "Classes whose labels are dropped.", "CLASS", repeated=True)
    ] = ()
    remedies: Annotated[
        dict[str, str],
        Option(
            Section.REMEDIES,
            "Remedy every finding of a check, such as zero-area=drop.",
            "CHECK=REMEDY",
            flag="remedy",
            repeated=True,
        ),
    ] = {}
    forget_remedies: Annotated[
        bool, Option(Section.REMEDIES, "Inherit no remedies, exclusions or roles from the version before.")
    ] = False

    layout_file: Annotated[
        str,
        Meta(max_length=1 << 20),
        Option(
            Section.LAYOUT,
            "Says what each file is. By default the layout is detected, or taken from the dataset's own layout file.",
            from_file=True,
        ),
    ] = ""
    roles: Annotated[
        dict[str, Role],
        Option(
            Section.LAYOUT,
            "Say what the pictures that match a pattern are: photos, masks, thermal, range or leave-out.",
            "PATTERN=ROLE",
            flag="role",
            repeated=True,
            choices={role.value: role.value for role in CHOICES},
        ),
    ] = {}

    # These two come from the versions before.
    keep_splits: bool = False  # Those that an earlier re-split made, in place of the files' own.
    inherited: dict[str, list[Decision]] = {}  # By path.

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Plan:
        """A plan from options as JSON or a command line spells them, with every rule checked."""
        try:
            plan = msgspec.convert(dict(given), cls, strict=False)
            re.compile(plan.serial)
        except msgspec.ValidationError as error:
            raise Refused(f"An import option is wrong: {misfit(error)}.") from error
        except (re.error, OverflowError) as error:
            raise Refused(f"The serial pattern is not a regular expression: {error}.") from error
        for check, remedy in plan.remedies.items():
            _require_remedy(check, remedy)
        if not (plan.caps or plan.ratios)[2]:
            raise Refused("The test split needs a share above 0.")
        if plan.open and (plan.hide or plan.parts):
            raise Refused("An open dataset has no hidden split and no parts.")
        _parse_hints(plan)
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
        return _parse_hints(self)


def _parse_hints(plan: Plan) -> Hints:
    from flawboard_eval.datasets.readers.layout import Hints  # The readers are slow to import.

    return Hints.parse(plan.classes, plan.colors, plan.layout_file, plan.roles)


def _require_remedy(check: str, remedy: str) -> None:
    if check not in CHECKS:
        with_remedies = [key for key, declared in CHECKS.items() if declared.remedies]
        raise Refused(f"“{brief(check)}” is not a check with a remedy. Those are: {some(with_remedies, 30)}.")
    offered = [name for name in CHECKS[check].remedies if name != REMAP]  # Remapping needs a class to map to.
    if remedy not in offered:
        raise Refused(f"“{brief(remedy)}” is not a remedy for {check}. Its remedies are: {some(offered) or 'none'}.")
