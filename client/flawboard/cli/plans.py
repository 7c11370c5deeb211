"""The options of an import, shared by `host`, `audit`, `dataset import` and `baseline train`."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from flawboard.cli.app import Classes, Colors, given, items, option, pairs
from flawboard_eval.refusals import Refused

Command = Callable[..., None]
HIDING = ("open", "keep_names", "hide", "public_share", "parts")


def plan_of(
    classes: Classes = None,
    colors: Colors = None,
    layout_file: Annotated[
        Path | None, option("What the files are, in place of the layout that is detected.", metavar="FILE")
    ] = None,
    role: Annotated[
        list[str] | None,
        option("Say what pictures are: photos, masks, thermal, range or leave-out.", metavar="PATTERN=ROLE"),
    ] = None,
    open: Annotated[bool, option("Keep every label public, and rank on the whole test split.", "--open")] = False,
    keep_names: Annotated[
        bool, option("Keep the hidden images' names, for data that is already distributed.", "--keep-names")
    ] = False,
    hide: Annotated[str | None, option("The splits to hide; by default the test split.", metavar="A,B")] = None,
    public_share: Annotated[float | None, option("The public part's share of a hidden split; 0.5 by default.")] = None,
    parts: Annotated[
        Path | None, option("A table of image and part (public, private, decoy), in place of a deal.")
    ] = None,
    resplit: Annotated[
        bool, option("Make new, leak-free splits. Data without a test split always gets them.", "--resplit")
    ] = False,
    ratios: Annotated[str | None, option("Train, val and test; 60,10,30 by default.", metavar="A,B,C")] = None,
    caps: Annotated[
        str | None,
        option("In place of ratios, the most leak groups per class: VISION's are 30,30,140.", metavar="A,B,C"),
    ] = None,
    serial: Annotated[str | None, option("Names that match this alike are one unit.", metavar="REGEX")] = None,
    descriptor: Annotated[str | None, option("How defects are compared: light, or dinov2.")] = None,
    similarity: Annotated[
        float | None, option("From which two defects count as the same. Above 1 turns that off.")
    ] = None,
    seed: Annotated[int | None, option("For the split; by default a secret one.")] = None,
    exclude: Annotated[list[str] | None, option("Leave out images. Repeat for more.", metavar="PATTERN")] = None,
    remap: Annotated[list[str] | None, option("Give a class's labels another class.", metavar="FROM=TO")] = None,
    drop: Annotated[list[str] | None, option("Drop a class's labels.", metavar="CLASS")] = None,
    remedy: Annotated[
        list[str] | None, option("Remedy every finding of a check, such as zero-area=drop.", metavar="CHECK=REMEDY")
    ] = None,
) -> dict[str, Any]:
    lists = {"classes": classes, "colors": colors, "hide": hide, "ratios": ratios, "caps": caps}
    return given(
        **{name: items(spelt) for name, spelt in lists.items()},
        layout_file=layout_file and _text_of(layout_file),
        roles=pairs(role),
        open=open,
        keep_names=keep_names,
        public_share=public_share,
        parts=parts and _parts(parts),
        resplit=resplit,
        serial=serial,
        descriptor=descriptor,
        similarity=similarity,
        seed=seed,
        exclude=exclude,
        remap=pairs(remap),
        drop=drop,
        remedies=pairs(remedy),
    )


def _text_of(path: Path) -> str:
    from flawboard_eval.io.tree import open_tree

    with open_tree(path) as entries:
        if len(entries) != 1:
            raise Refused("--layout-file takes one YAML file. `flawboard audit PATH --print-layout` writes one.")
        return entries[0].text(1 << 20)


def _parts(path: Path) -> dict[str, str]:
    from flawboard_eval.io.table_files import read_table
    from flawboard_eval.io.tables import IMAGE_NAMES
    from flawboard_eval.io.tree import open_tree

    with open_tree(path) as entries:
        if len(entries) != 1:
            raise Refused("--parts takes one table, with the columns image and part.")
        table = read_table(entries[0], ("part",))
    images, parts = (
        table.columns[table.require(headings)].to_pylist() for headings in (("image", *IMAGE_NAMES), ("part",))
    )
    return {str(image): str(part).lower() for image, part in zip(images, parts, strict=True)}


def with_plan(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the options above, which reach it gathered as `plan`."""
    shared = {name: one for name, one in inspect.signature(plan_of).parameters.items() if name not in without}

    def extend(command: Command) -> Command:
        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "plan"]

        @functools.wraps(command)
        def gathered(**values: Any) -> None:
            command(plan=plan_of(**{name: values.pop(name) for name in shared}), **values)

        parameters = [one.replace(kind=inspect.Parameter.KEYWORD_ONLY) for one in (*own, *shared.values())]
        gathered.__dict__["__signature__"] = inspect.Signature(parameters)
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return gathered

    return extend
