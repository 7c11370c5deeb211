"""Charts as SVG to put inside a page. Their colours are the page's CSS variables, so they follow its theme."""

import io
import math
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SERIES = 8
# matplotlib is given these stand-ins, which are swapped for the variables afterwards.
INK, RULE, *COLORS = (f"#0100{index:02x}" for index in range(2 + MOST_SERIES))
VARIABLES = {INK: "--muted", RULE: "--line"} | {color: f"--series-{index}" for index, color in enumerate(COLORS)}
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

drawing_lock = threading.Lock()  # matplotlib's settings are global.


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str


@dataclass(frozen=True)
class Series:
    name: str
    x: tuple[float | str | datetime, ...]
    y: tuple[float, ...]
    ranges: tuple[tuple[float, float], ...] = ()  # An interval around each y.


@dataclass(frozen=True)
class Limit:
    """An upright line across a chart."""

    x: float
    label: str


def _svg(draw: Callable[[Axes], None], x_label: str, y_label: str, all_series: Sequence[Series]) -> str:
    import matplotlib  # Slow to import, and most pages have no chart.
    from matplotlib.figure import Figure

    legend_rows = math.ceil(len(all_series) / 2) if len(all_series) > 1 else 0
    height = 3.4 + 0.22 * legend_rows
    file = io.StringIO()
    with drawing_lock, matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((6.2, height))
        axes = figure.add_axes((0.105, 0.52 / height, 0.855, 2.78 / height))
        draw(axes)
        axes.set(xlabel=x_label, ylabel=y_label)
        if legend_rows:
            handles: list[Any] = [*axes.containers] or axes.get_lines()
            names = [f" {series.name[:28]}" for series in all_series]
            figure.legend(handles[: len(names)], names, loc="upper center", ncols=2, frameon=False, borderpad=0)
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(file, format="svg", transparent=True, metadata=no_metadata)
    return _for_embedding(file.getvalue())


def _for_embedding(document: str) -> str:
    """Without the prolog, the styles and the fixed size, and in the page's colours."""
    svg = document[document.index("<svg") :]
    svg = re.sub(r"<style.*?</style>", "", svg, flags=re.DOTALL)
    svg = re.sub(r'^<svg[^>]*?(viewBox="[^"]*")[^>]*>', r'<svg class="chart" role="presentation" \1>', svg)
    return re.sub(r"#0100[0-9a-f]{2}", lambda color: f"var({VARIABLES.get(color[0], '--muted')})", svg)


@lru_cache(256)
def lines(
    all_series: tuple[Series, ...], x_label: str, y_label: str, steps: bool = False, unit_square: bool = False
) -> str:
    def draw(axes: Axes) -> None:
        for index, series in enumerate(all_series):
            axes.plot(
                np.array(series.x),
                series.y,
                color=COLORS[index % MOST_SERIES],
                linestyle=DASHES[index % len(DASHES)],
                linewidth=1.8,
                drawstyle="steps-post" if steps else "default",
                marker="." if steps else "none",
                markersize=5,
            )
        if unit_square:
            axes.set(xlim=(0, 1), ylim=(0, 1.02))

    return _svg(draw, x_label, y_label, all_series)


@lru_cache(256)
def points(
    all_series: tuple[Series, ...],
    x_label: str,
    y_label: str,
    joined: bool = False,
    log: bool = False,
    limit: Limit | None = None,
) -> str:
    """Values with their intervals. `log` allows a logarithmic x axis, where the values span enough for one."""

    def draw(axes: Axes) -> None:
        from matplotlib.ticker import EngFormatter, NullFormatter

        for index, series in enumerate(all_series):
            reach = np.abs(np.array(series.ranges).T - np.array(series.y))  # (2, points): below, then above.
            axes.errorbar(
                np.array(series.x),
                series.y,
                reach,
                color=COLORS[index % MOST_SERIES],
                marker=MARKERS[index % MOST_SERIES],
                linestyle=DASHES[index % len(DASHES)] if joined else "none",
                elinewidth=1,
                capsize=2,
            )
        if limit:
            axes.axvline(limit.x, color=INK, linestyle="--", linewidth=1)
            axes.text(limit.x, 0.02, limit.label, rotation=90, ha="right", transform=axes.get_xaxis_transform())
        if log and _spans_magnitudes(all_series, limit):
            axes.set_xscale("log")
            axes.xaxis.set(major_formatter=EngFormatter(), minor_formatter=NullFormatter())

    return _svg(draw, x_label, y_label, all_series)


def _spans_magnitudes(all_series: Sequence[Series], limit: Limit | None) -> bool:
    x = np.concatenate([np.array(series.x, np.float64) for series in all_series])
    x = np.append(x, limit.x) if limit else x
    return bool(x.max() > 30 * x.min())


@lru_cache(256)
def bars(all_series: tuple[Series, ...], x_label: str, y_label: str) -> str:
    def draw(axes: Axes) -> None:
        width = 0.8 / len(all_series)
        for index, series in enumerate(all_series):
            places = np.arange(len(series.x)) + (index + 0.5) * width - 0.4
            axes.bar(places, series.y, width, color=COLORS[index % MOST_SERIES])
        labels = [str(label) for label in all_series[0].x]
        axes.set_xticks(range(len(labels)), labels)
        axes.grid(axis="x", visible=False)

    return _svg(draw, x_label, y_label, all_series)
