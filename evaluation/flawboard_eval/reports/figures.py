"""Figures for a challenge's paper, as vector PDF. Those of ranks follow challengeR (Wiesenfarth et al., 2021).

Teams come in the board's order. Importing this loads matplotlib.
"""

import io
import warnings
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from flawboard_eval.reports.charts import MARKERS, drawing_lock

WIDTH = 5.2  # Of a plot, in inches. With its labels it fills the text of an article.
LONGEST_NAME = 24
MOST_DOTS = 3000
BLUE, ORANGE, GREY, PALE = "#0072b2", "#d55e00", "#8a8a8a", "#e4e4e4"
COLORS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY)  # Okabe and Ito's.
STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    "text.parse_math": False,  # Names are users' text.
    "font.enable_last_resort": False,  # It draws only boxes, and takes seconds to embed.
    "font.size": 8,
    "figure.subplot.left": 0,  # The figure's size is the plot's, and the page grows around its labels.
    "figure.subplot.right": 1,
    "figure.subplot.bottom": 0,
    "figure.subplot.top": 1,
    "savefig.bbox": "tight",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": PALE,
    "legend.frameon": False,
    "date.converter": "concise",
    "timezone": "UTC",
}

type Values = NDArray[np.float64]


def _as_pdf[**Arguments](draw: Callable[Concatenate[Figure, Arguments], None]) -> Callable[Arguments, bytes]:
    @wraps(draw)
    def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> bytes:
        file = io.BytesIO()
        with drawing_lock, matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
            figure = Figure((WIDTH, 3))
            draw(figure, *args, **kwargs)
            figure.savefig(file, format="pdf", metadata=dict.fromkeys(("CreationDate", "Creator", "Producer")))
        return file.getvalue()

    return render


def shortened(name: str, most: int = LONGEST_NAME) -> str:
    plain = " ".join(name.split())
    return plain if len(plain) <= most else f"{plain[: most - 1]}…"


def _numbered(teams: Sequence[str]) -> list[str]:
    """The rank tells apart names that are cut short, or that the font cannot draw."""
    return [f"{rank}. {shortened(team)}" for rank, team in enumerate(teams, 1)]


def _label_columns(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(labels) - 0.5)


@_as_pdf
def scores(
    figure: Figure, teams: Sequence[str], values: Values, intervals: Values, tied: Sequence[bool], label: str
) -> None:
    """`intervals` is (teams, 2), and `tied` says who is tied with the leader."""
    figure.set_figheight(0.2 + 0.19 * len(teams))
    axes = figure.subplots()
    rows = np.arange(len(teams))
    for chosen, color, marker, name in (
        (np.array(tied), BLUE, "o", "Leader, or tied with it"),
        (~np.array(tied), GREY, "s", "Behind"),
    ):
        if chosen.any():
            axes.hlines(rows[chosen], *intervals[chosen].T, color=color, linewidth=1.2)
            axes.plot(values[chosen], rows[chosen], marker, color=color, markersize=4, label=name)
    axes.set_yticks(rows, _numbered(teams))
    axes.set(xlabel=f"{label}, with its 95% interval", ylim=(len(teams) - 0.5, -0.5))
    axes.grid()
    figure.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)


@_as_pdf
def blob_plot(figure: Figure, teams: Sequence[str], ranks: Values) -> None:
    """`ranks` is (teams, draws). A blob's area is the share of the draws in which a team has that rank."""
    figure.set_size_inches(min(WIDTH, 1.8 + 0.35 * len(teams)), min(3.6, 1.6 + 0.12 * len(teams)))
    axes = figure.subplots()
    largest = min(24, 330 / len(teams)) ** 2
    for column, team_ranks in enumerate(ranks):
        places, counts = np.unique(team_ranks, return_counts=True)
        areas = largest * counts / len(team_ranks)
        axes.scatter(np.full(len(places), column), places, areas, color=BLUE, alpha=0.55, linewidths=0)
    low, median, high = np.quantile(ranks, [0.025, 0.5, 0.975], axis=1, method="nearest")
    axes.vlines(range(len(teams)), low, high, color="black", linewidth=0.6, label="95%")
    axes.plot(median, "x", color="black", markersize=4, label="Median")
    for share in (0.1, 0.5):
        axes.scatter([], [], largest * share, color=BLUE, alpha=0.55, linewidths=0, label=f"{share:.0%}")
    _label_columns(axes, _numbered(teams))
    _rank_axis(axes, ranks.max(), "Rank in a resample")
    figure.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, columnspacing=1)


def _rank_axis(axes: Axes, last: float, label: str) -> None:
    """The first rank is at the top."""
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(0, last)
    axes.set_yticks([1, *(tick for tick in ticks if 1 < tick <= last)])
    margin = max(0.5, last / 30)
    axes.set(ylabel=label, ylim=(last + margin, 1 - margin))
    axes.grid(axis="y")


@_as_pdf
def significance_map(figure: Figure, teams: Sequence[str], ahead: NDArray[np.bool_]) -> None:
    """`ahead` says whether the row's team is really ahead of the column's."""
    side = min(WIDTH, 1 + 0.15 * len(teams))
    figure.set_size_inches(side, side)
    axes = figure.subplots()
    edges = np.arange(len(teams) + 1) - 0.5
    cells = np.ma.masked_where(np.eye(len(teams), dtype=bool), ahead.astype(np.int8) - ahead.T)
    colors = ListedColormap([PALE, "#f3c89b", BLUE])
    axes.pcolormesh(edges, edges, cells, cmap=colors, vmin=-1, vmax=1, edgecolors="white", linewidth=0.8)
    _label_columns(axes, _numbered(teams))
    axes.set_yticks(range(len(teams)), _numbered(teams))
    axes.set_ylim(len(teams) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    keys = [Patch(color=colors(index), label=name) for index, name in ((2, "Row is ahead"), (1, "Tied"), (0, "Behind"))]
    figure.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, columnspacing=1, handlelength=1)


def kendall_taus(ranks: Values) -> Values:
    """Kendall's tau-b between the teams' order and each draw's. A draw that ties them all has none."""
    above, below = np.triu_indices(len(ranks), 1)
    agreement = np.sign(ranks[below] - ranks[above])
    untied = np.abs(agreement).sum(axis=0)
    return np.asarray(agreement.sum(axis=0)[untied > 0] / np.sqrt(len(above) * untied[untied > 0]))


@_as_pdf
def violins(figure: Figure, boards: Sequence[str], taus: Sequence[Values]) -> None:
    figure.set_size_inches(min(WIDTH, 1 + 0.8 * len(boards)), 2.4)
    axes = figure.subplots()
    columns = range(len(boards))
    axes.violinplot(list(taus), list(columns), widths=0.8, showextrema=False, bw_method=0.4)
    axes.boxplot(list(taus), positions=list(columns), widths=0.12, showfliers=False, medianprops={"color": ORANGE})
    _label_columns(axes, list(map(shortened, boards)))
    axes.set(ylabel="Kendall's τ", ylim=(min(0, *map(np.min, taus)) - 0.05, 1.05))
    axes.grid(axis="y")


@_as_pdf
def ranks_across_tracks(
    figure: Figure, teams: Sequence[str], tracks: Sequence[str], ranks: Values, skipped: NDArray[np.bool_]
) -> None:
    """`ranks` and `skipped` are (teams, tracks). The overall rank comes first."""
    figure.set_figwidth(min(WIDTH, 2 + 0.6 * len(tracks)))
    axes = figure.subplots()
    keys = []
    for index, name in enumerate(_numbered(teams)[: len(COLORS)]):
        color, marker = COLORS[index], MARKERS[index]
        line = np.append(index + 1, ranks[index])
        absent = np.append(False, skipped[index])
        axes.plot(line, color=color, linewidth=1.2)
        for chosen, fill in ((~absent, color), (absent, "white")):
            axes.plot(np.flatnonzero(chosen), line[chosen], marker, color=color, markerfacecolor=fill, markersize=5)
        keys.append(Line2D([], [], color=color, marker=marker, markersize=5, label=name))
    _label_columns(axes, ["Overall", *map(shortened, tracks)])
    _rank_axis(axes, max(len(keys), ranks[: len(keys)].max()), "Rank")
    figure.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))


@_as_pdf
def heat_map(figure: Figure, teams: Sequence[str], rows: Sequence[str], values: Values, label: str) -> None:
    """`values` is (rows, teams), with NaN for what is undefined."""
    figure.set_size_inches(min(WIDTH, 0.5 * len(teams)), min(6.5, 0.25 * len(rows)))
    axes = figure.subplots()
    highest = float(np.nanmax(values, initial=1))
    edges = [np.arange(count + 1) - 0.5 for count in (len(teams), len(rows))]
    axes.pcolormesh(*edges, values, cmap="Blues", vmin=0, vmax=highest, edgecolors="white", linewidth=0.8)
    for (row, column), value in np.ndenumerate(values):
        text = "–" if np.isnan(value) else f"{value:.2f}".removeprefix("0")
        color = "white" if value > 0.6 * highest else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize=6, color=color, in_layout=False)
    _label_columns(axes, _numbered(teams))
    axes.set_yticks(range(len(rows)), list(map(shortened, rows)))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_title(label, loc="left", fontsize=8)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


@_as_pdf
def progress(
    figure: Figure, times: Sequence[datetime], values: Values, teams: Sequence[int], label: str, sign: int
) -> None:
    """Each entry's time, score and team, the earliest first. `sign` is -1 where less is better."""
    figure.set_figheight(3.4)
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    at = np.array([round(time.timestamp()) for time in times]).astype("datetime64[s]")
    best = sign * np.maximum.accumulate(sign * values)
    last = len(at) - 1
    dots = np.unique(np.linspace(0, last, MOST_DOTS).astype(np.intp))
    steps = np.unique([0, *(np.flatnonzero(np.diff(best)) + 1), last])
    above.plot(at[dots], values[dots], ".", color=GREY, markersize=4 if last < 200 else 1.5, label="An entry")
    above.step(at[steps], best[steps], where="post", color=BLUE, label="The best so far")
    above.set_ylabel(label)
    arrivals = np.sort(np.unique(teams, return_index=True)[1])
    below.step(at[[*arrivals, last]], [*range(1, len(arrivals) + 1), len(arrivals)], where="post", color=ORANGE)
    below.set(ylabel="Teams so far", ylim=(0, 1.1 * len(arrivals)))
    below.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    if at[0] == at[-1]:  # The axis around one instant would span years.
        below.set_xlim(at[0] - np.timedelta64(1, "h"), at[0] + np.timedelta64(1, "h"))
    for axes in (above, below):
        axes.grid()
    figure.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
