"""The installed tasks on the command line. They are loaded only by a command that needs them."""

import inspect
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer
from typer.core import TyperCommand

from flawboard.cli import output
from flawboard.cli.app import AsJson, app, items, option
from flawboard_eval.refusals import Refused

if TYPE_CHECKING:
    from typer._click.core import Context, Parameter

    from flawboard_eval.scoring.options import OptionField


@app.command()
def tasks(as_json: AsJson = False) -> None:
    """List the installed tasks, and say why any of them cannot be used."""
    from flawboard_eval.scoring.task import TASKS

    rows = [{"name": task.name, "label": task.label, "metric": task.default_metric.key} for task in TASKS.values()]
    if as_json:
        output.as_json(rows)
    else:
        output.table(["Task", "Kind", "Ranked by"], (list(row.values()) for row in rows))
    output.note(f"The ranking metric: {TASKS.ranking_help()}")
    if TASKS.faults:
        raise Refused("\n".join(fault.message for fault in TASKS.faults))


class CommandWithTaskOptions(TyperCommand):
    """Also takes the options that the installed tasks declare. Those that were used reach it as `context.obj`."""

    @property
    def params(self) -> list[Parameter]:
        return self._all_params

    @params.setter
    def params(self, own: list[Parameter]) -> None:
        self._own_params = own

    @cached_property
    def _all_params(self) -> list[Parameter]:
        """Always the same list, since Typer makes --help by adding to it."""
        return [*self._own_params, *self._task_params]

    @cached_property
    def _fields(self) -> list[OptionField]:
        from flawboard_eval.scoring.task import TASKS

        return TASKS.option_fields()

    @cached_property
    def _task_params(self) -> list[Parameter]:
        """Typer makes parameters from a function's signature."""

        def declaration() -> None: ...

        parameters = [_parameter(field) for field in self._fields]
        declaration.__dict__["__signature__"] = inspect.Signature(parameters)
        declaration.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        holder = typer.Typer(add_completion=False)
        holder.command()(declaration)
        return list(typer.main.get_command(holder).params)

    def invoke(self, ctx: Context) -> object:
        ctx.obj = {}
        for field in self._fields:
            value = ctx.params.pop(field.name)
            if value is not None and value is not False:
                ctx.obj[field.name] = items(value) if field.is_list else value
        return super().invoke(ctx)


def _parameter(field: OptionField) -> inspect.Parameter:
    flags = [f"--{name.replace('_', '-')}" for name in (field.name, *field.other_names)]
    declared = option(field.help, *flags, metavar="A,B" if field.is_list else None)
    value_type = str if field.is_list else field.scalar
    is_switch = value_type is bool
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if is_switch else None,
        annotation=Annotated[value_type if is_switch else value_type | None, declared],
    )
