"""Fills in the manual's reference tables from the declarations in the code. `make docs` runs it.

A page asks for a table with the line `<!-- generated: NAME -->`, and all up to `<!-- end -->` is then replaced.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from flawboard.cli import app
from flawboard_eval.datasets.findings import CHECKS, KEPT_FOR_TRAINING, REMEDIES
from flawboard_eval.datasets.import_options import import_options
from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.recipes.settings import Setting as RecipeSetting
from flawboard_eval.scoring.metrics import OVERKILL_AT_ESCAPE, POOLED_OVERKILL, Metric
from flawboard_eval.scoring.options import merged_fields
from flawboard_eval.scoring.task import TASKS, Task
from flawboard_site import environment

DOCS = Path(__file__).parent
GENERATED = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [_row(headings), "|---" * len(headings) + "|"]
    lines += [_row(row) for row in rows]
    return "\n".join(lines)


def _row(cells: Sequence[str]) -> str:
    escaped = [cell.replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def settings() -> Iterator[str]:
    rows = []
    for setting in vars(environment).values():
        if isinstance(setting, environment.Setting):
            default = code([setting.default]) if setting.default else setting.default_in_words or "none"
            rows.append((code([setting.name]), default, setting.meaning))
    yield table(("Variable", "Default", "Meaning"), rows)


def findings() -> Iterator[str]:
    always, outside_training, never = [], [], []
    for name, check in CHECKS.items():
        row = (code([name]), check.title, code(check.remedies))
        if not check.outcome:
            always.append(row)
        elif check.outcome == KEPT_FOR_TRAINING:
            outside_training.append(row)
        else:
            never.append((*row, check.outcome))
    headings = ("Check", "What it finds", "Remedies")
    yield "## Findings that block publishing"
    yield table(headings, always)
    yield "These block in every split but `train`, where they are kept:"
    yield table(headings, outside_training)
    yield "## Findings that do not block"
    yield table((*headings, "Without a remedy"), never)
    yield "## Remedies"
    yield table(("Remedy", "Effect"), [(code([name]), effect) for name, effect in REMEDIES.items()])


def built_in_tasks() -> list[Task]:
    """A task from another package has no place in this manual."""
    return [task for task in TASKS.values() if task.scorer.startswith("flawboard_eval.")]


def metrics() -> Iterator[str]:
    tasks = built_in_tasks()
    rows = [
        (code([task.name]), task.label, task.needs, code([task.default_metric.key]), task.formats) for task in tasks
    ]
    yield table(("Task", "Kind", "The truth needs", "Default metric", "What to submit"), rows)
    tasks_by_metrics = defaultdict(list)
    for task in tasks:
        tasks_by_metrics[task.declared].append(task.name)
    for declared, names in tasks_by_metrics.items():
        pooled = [POOLED_OVERKILL] if OVERKILL_AT_ESCAPE in declared else []
        yield f"## Metrics of {code(names)}"
        yield table(("Key", "Meaning", "Better", "Ranks"), map(_metric_row, [*declared, *pooled]))
        if TASKS[names[0]].class_metrics:
            yield "Each class also has a metric of its own, which is named after it."


def _metric_row(metric: Metric) -> Sequence[str]:
    better = "higher" if metric.higher_is_better else "lower"
    return code([metric.key]), metric.meaning, better, "yes" if metric.ranks else ""


def scoring_options() -> Iterator[str]:
    tasks = built_in_tasks()
    rows = []
    for option in merged_fields(task.options_type for task in tasks):
        names = [task.name for task in tasks if option.name in task.settable]
        rows.append((code([option.name]), "all" if len(names) == len(tasks) else code(names), option.help))
    yield table(("Option", "Tasks", "Meaning"), rows)


def recipes() -> Iterator[str]:
    rows = [(code([recipe.name]), code([recipe.task]), recipe.summary) for recipe in RECIPES.values()]
    yield table(("Recipe", "Task", "What it is"), rows)
    families = defaultdict(list)
    for recipe in RECIPES.values():
        family = f"the `{recipe.task}` recipes that use torch" if recipe.needs_torch else f"`{recipe.name}`"
        families[family].append(recipe)
    for family, members in families.items():
        yield f"## Settings of {family}"
        yield table(("Setting", "Meaning", "Default"), sorted(_recipe_setting_rows(members)))


def _recipe_setting_rows(family: list[Recipe]) -> Iterator[tuple[str, str, str]]:
    """A row for each setting and meaning. A default names its recipes, unless it is that of them all."""
    users: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for recipe in family:
        for name, setting in recipe.settings.items():
            choices = f" One of {code(sorted(setting.choices))}." if setting.choices else ""
            users[name, setting.meaning + choices][_default_of(setting)].append(recipe.name)
    for (name, meaning), by_default in users.items():
        defaults = []
        for default, names in by_default.items():
            defaults.append(default if len(names) == len(family) else f"{default} for {', '.join(names)}")
        yield code([name]), meaning, "; ".join(defaults)


def _default_of(setting: RecipeSetting) -> str:
    if isinstance(setting.default, bool):
        return "`on`" if setting.default else "`off`"
    return "empty" if setting.default == "" else code([setting.default])


def commands() -> Iterator[str]:
    shared = {option.flag for option in import_options()}
    for path, command in all_commands().items():
        arguments = [parameter for parameter in command.params if isinstance(parameter, TyperArgument)]
        options = [parameter for parameter in command.params if isinstance(parameter, TyperOption)]
        own = [option for option in options if option.opts[0] not in shared]
        takes_import_options = len(options) - len(own) > len(shared) / 2
        rows = [(code([_argument_usage(argument)]), argument.help) for argument in arguments if argument.help]
        rows += [_option_row(option) for option in (own if takes_import_options else options)]
        yield f"## {path}"
        usage = " ".join([path, *map(_argument_usage, arguments)])
        yield f"`{usage}`: {' '.join((command.help or '').split())}"
        if rows:
            yield table(("Argument or option", "Meaning"), rows)
        if takes_import_options:
            missing = sorted(shared - {option.opts[0] for option in options})
            exceptions = f", except {code(missing)}" if missing else ""
            yield f"It also takes the [import options](#import-options){exceptions}."
    yield "## Import options"
    yield table(("Option", "Meaning", "In the API"), _import_option_rows())


def _import_option_rows() -> Iterator[Sequence[str]]:
    fields = {option.flag: option.name for option in import_options()}
    for option in all_commands()["flawboard dataset import"].params:
        if isinstance(option, TyperOption) and option.opts[0] in fields:
            yield *_option_row(option), code([fields[option.opts[0]]])


def all_commands() -> dict[str, TyperCommand]:
    return dict(_commands_under("flawboard", typer.main.get_command(app)))


def _commands_under(path: str, command: object) -> Iterator[tuple[str, TyperCommand]]:
    if isinstance(command, TyperGroup):
        for name in sorted(command.commands):
            yield from _commands_under(f"{path} {name}", command.commands[name])
    elif isinstance(command, TyperCommand) and not command.hidden:
        yield path, command


def _argument_usage(argument: TyperArgument) -> str:
    name = argument.metavar or str(argument.name).upper()
    return name if argument.required or name.startswith("[") else f"[{name}]"


def _option_row(option: TyperOption) -> Sequence[str]:
    value = "" if option.is_flag else f" {option.metavar or 'VALUE'}"
    notes = [option.help or ""]
    if option.prompt:
        notes.append("It is asked for if you leave it out.")
    elif option.required:
        notes.append("Required.")
    elif option.show_default and option.default is not None:
        notes.append(f"The default is `{option.default}`.")
    return code(f"{flag}{value}" for flag in option.opts), " ".join(notes).strip()


TABLES: dict[str, Callable[[], Iterator[str]]] = {
    "commands": commands,
    "findings": findings,
    "metrics": metrics,
    "recipes": recipes,
    "scoring-options": scoring_options,
    "settings": settings,
}


def regenerate(page: str) -> str:
    def fill(block: re.Match[str]) -> str:
        opening, name, closing = block.groups()
        return "\n\n".join([opening.rstrip(), *TABLES[name](), closing])

    return GENERATED.sub(fill, page)


def main() -> None:
    for path in sorted(DOCS.rglob("*.md")):
        page = path.read_text()
        current = regenerate(page)
        if current != page:
            path.write_text(current)
            print(f"Updated {path.relative_to(DOCS.parent)}")


if __name__ == "__main__":
    main()
