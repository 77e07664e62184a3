"""The plots, as SVG to put inside the page."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from logit2code.report.effects import Effect
from logit2code.report.performance import Performance

BLUE, ORANGE, GREY = "#1f5fa8", "#c8551b", "#8a929c"
_LONGEST_LABEL = 52
_TICKS = [0, 0.25, 0.5, 0.75, 1]
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, and has letters for every language
    "svg.hashsalt": "logit2code",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
}


@contextmanager
def style() -> Iterator[None]:
    """The page's own look, whatever the user's settings for matplotlib are."""
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **_STYLE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def effects_plot(effects: Sequence[Effect]) -> str:
    height = 0.75 + 0.22 * len(effects)
    axes = Figure((8.4, height)).add_axes((0.46, 0.55 / height, 0.51, 1 - 0.6 / height))
    places = np.arange(len(effects))
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, effect in enumerate(effects):
        axes.text(
            -0.02,
            place,
            _short(effect.label),
            ha="right",
            va="center",
            transform=axes.get_yaxis_transform(),
        )
    spans = [(place, *effect.interval) for place, effect in enumerate(effects) if effect.interval]
    if spans:
        axes.hlines(*zip(*spans, strict=True), color=GREY, linewidth=1.5)
    sizes = [effect.size for effect in effects]
    axes.scatter(sizes, places, 22, [ORANGE if size > 0 else BLUE for size in sizes], zorder=3)
    axes.set(ylim=(len(effects) - 0.5, -0.5), yticks=[], xlabel="Odds ratio")
    axes.spines["left"].set_visible(False)
    low, high = axes.get_xlim()
    ratio = 2.0 if high - low < 5 else 10.0
    if high - low < 1.5:
        ticks = np.log(np.maximum(MaxNLocator(6).tick_values(math.exp(low), math.exp(high)), 0.01))
    else:
        steps = MaxNLocator(8, integer=True).tick_values(
            low / math.log(ratio), high / math.log(ratio)
        )
        ticks = np.array(steps) * math.log(ratio)
    axes.set_xticks([tick for tick in ticks if low <= tick <= high])
    axes.xaxis.set_major_formatter(FuncFormatter(_odds_text))
    return _svg(axes)


def roc_plot(classes: Sequence[Performance]) -> str:
    axes = _square("False positive rate", "True positive rate", diagonal=True)
    for one in classes:
        _, events, others = one.curves()
        axes.plot(1 - others, 1 - events, color=BLUE if len(classes) == 1 else None, clip_on=False)
    return _svg(axes, [one.name for one in classes], "lower right")


def calibration_plot(classes: Sequence[Performance]) -> str:
    axes = _square("Mean probability", "Observed share", diagonal=True)
    points = [one.calibration() for one in classes]
    for pair in points:
        axes.plot(
            *pair, "o-", markersize=4, color=BLUE if len(classes) == 1 else None, clip_on=False
        )
    if 0 < (top := float(max(map(np.max, points))) * 1.1) < 0.6:  # rare events
        ticks = MaxNLocator(4).tick_values(0, top)
        axes.set(xticks=ticks, yticks=ticks, xlim=(0, ticks[-1]), ylim=(0, ticks[-1]))
    return _svg(axes, [one.name for one in classes], "upper left")


def distribution_plot(one: Performance, other_name: str) -> str:
    axes = _axes(f"Probability of {_short(one.name, 30)}", "Share of the class")
    edges = np.linspace(0, min(1.0, max(float(one.scores.max()) * 1.05, 1e-6)), 21)
    for rows, colour in ((~one.events, BLUE), (one.events, ORANGE)):
        counts, _ = np.histogram(one.scores[rows], edges, weights=one.weights[rows])
        axes.stairs(counts / counts.sum(), edges, fill=True, alpha=0.5, color=colour)
    return _svg(axes, [other_name, one.name], "upper center")


def ks_plot(one: Performance, other_name: str) -> str:
    axes = _square(f"Probability of {_short(one.name, 30)}", "Share at or below")
    values, events, others = one.curves()
    for shares, colour in ((others, BLUE), (events, ORANGE)):
        axes.step(np.r_[values, 1], np.r_[shares, 1], where="post", color=colour, clip_on=False)
    axes.axvline(one.ks()[1], color=GREY, linewidth=0.8, linestyle="--", gid="guide")
    return _svg(axes, [other_name, one.name], "lower right")


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure((4.1, 3.1)).add_axes((0.16, 0.16, 0.8, 0.81))
    axes.set(xlabel=x_label, ylabel=y_label)
    return axes


def _square(x_label: str, y_label: str, *, diagonal: bool = False) -> Axes:
    axes = _axes(x_label, y_label)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=_TICKS, yticks=_TICKS)
    if diagonal:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--", gid="guide")
    return axes


def _odds_text(logit: float, _: int) -> str:
    return f"{math.exp(logit):.4g}" if abs(logit) < 600 else f"1e{logit / math.log(10):.0f}"


def _short(text: str, longest: int = _LONGEST_LABEL) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def _svg(axes: Axes, names: Sequence[str] = (), corner: Any = None) -> str:
    if len(names) > 1:
        drawn = [artist for artist in (*axes.patches, *axes.lines) if artist.get_gid() != "guide"]
        axes.legend(drawn, [f" {_short(name, 24)}" for name in names], loc=corner)
    figure, stream = axes.get_figure(), io.StringIO()
    assert isinstance(figure, Figure)
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    FigureCanvasSVG(figure).print_svg(stream, metadata=blank)  # type: ignore[no-untyped-call]
    # Inside HTML an SVG needs no prologue, namespaces or size of its own.
    text = stream.getvalue()
    return re.sub(r'(?s)\A.*?<svg [^>]*?(viewBox="[^"]*")[^>]*>', r'<svg role="img" \1>', text)
