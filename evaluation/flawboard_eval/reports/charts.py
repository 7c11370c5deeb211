"""Charts as SVG to put inside a page. Their colours are the page's CSS variables, so they follow its theme."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SERIES = 8
# matplotlib is given these stand-ins, which are swapped for the variables afterwards.
INK, RULE, *COLORS = (f"#0100{index:02x}" for index in range(2 + SERIES))
VARIABLES = {INK: "--muted", RULE: "--line"} | {color: f"--series-{at}" for at, color in enumerate(COLORS)}
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^Dv<>P"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # Names are users' text.
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "date.converter": "concise",
    **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), RULE),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}

_drawing = threading.Lock()  # matplotlib's settings are global.


@dataclass(frozen=True)
class Series:
    name: str
    x: tuple[Any, ...]
    y: tuple[float, ...]
    ranges: tuple[tuple[float, float], ...] = ()


def _svg(draw: Callable[[Axes], None], x: str, y: str, names: Sequence[str] = ()) -> str:
    import matplotlib  # Slow to import, and most pages have no chart.
    from matplotlib.figure import Figure

    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        rows = -(-len(names) // 2) if len(names) > 1 else 0
        height = 3.4 + 0.22 * rows
        figure = Figure((6.2, height))
        axes = figure.add_axes((0.105, 0.52 / height, 0.855, 2.78 / height))
        draw(axes)
        axes.set(xlabel=x, ylabel=y)
        if rows:
            handles: list[Any] = [*axes.containers] or axes.get_lines()
            figure.legend(
                handles[: len(names)],
                [f" {name[:28]}" for name in names],
                loc="upper center",
                ncols=2,
                frameon=False,
                borderpad=0,
            )
        out = io.StringIO()
        figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = re.sub(r"<style.*?</style>", "", out.getvalue()[out.getvalue().index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'^<svg[^>]*?(viewBox="[^"]*")[^>]*>', r'<svg class="chart" role="presentation" \1>', svg)
    return re.sub(r"#0100[0-9a-f]{2}", lambda color: f"var({VARIABLES.get(color[0], '--muted')})", svg)


@lru_cache(256)
def lines(series: tuple[Series, ...], x: str, y: str, steps: bool = False, unit_square: bool = False) -> str:
    def draw(axes: Axes) -> None:
        for at, one in enumerate(series):
            style = {"drawstyle": "steps-post", "marker": ".", "markersize": 5} if steps else {}
            axes.plot(one.x, one.y, color=COLORS[at % SERIES], linestyle=DASHES[at % 4], linewidth=1.8, **style)  # type: ignore[arg-type]
        if unit_square:
            axes.set(xlim=(0, 1), ylim=(0, 1.02))

    return _svg(draw, x, y, [one.name for one in series])


@lru_cache(256)
def points(series: tuple[Series, ...], x: str, y: str, joined: bool = False, log: bool = False) -> str:
    """Values with their intervals. `log` allows a logarithmic x axis, where the values span enough for one."""

    def draw(axes: Axes) -> None:
        from matplotlib.ticker import EngFormatter, NullFormatter

        for at, one in enumerate(series):
            reach = [[abs(end[side] - value) for value, end in zip(one.y, one.ranges, strict=True)] for side in (0, 1)]
            line = DASHES[at % 4] if joined else "none"
            axes.errorbar(
                one.x,
                one.y,
                reach,
                color=COLORS[at % SERIES],
                marker=MARKERS[at % SERIES],
                linestyle=line,
                elinewidth=1,
                capsize=2,
            )
        if log and max(max(one.x) for one in series) > 30 * min(min(one.x) for one in series):
            axes.set_xscale("log")
            axes.xaxis.set(major_formatter=EngFormatter(), minor_formatter=NullFormatter())

    return _svg(draw, x, y, [one.name for one in series])


@lru_cache(256)
def bars(series: tuple[Series, ...], x: str, y: str) -> str:
    def draw(axes: Axes) -> None:
        width = 0.8 / len(series)
        for at, one in enumerate(series):
            places = [index + (at + 0.5) * width - 0.4 for index in range(len(one.x))]
            axes.bar(places, one.y, width, color=COLORS[at % SERIES])
        axes.set_xticks(range(len(series[0].x)), series[0].x)
        axes.grid(axis="x", visible=False)

    return _svg(draw, x, y, [one.name for one in series])
