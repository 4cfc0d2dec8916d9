"""The look of every figure, kept away from the user's own matplotlib settings."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import RLock
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, font_manager, ticker
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich.cells import cell_len

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_decades
from kernelfit.errors import InputError

# Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
BLUE, SKY, ORANGE, RED, GREEN, INK = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#009E73", "#222222"
_PURPLE, _LONGEST_LABEL = "#CC79A7", 80
FORMATS = ("png", "svg", "pdf")

# IPAexGothic has the Japanese glyphs but lacks some Latin ones, such as µ.
_FONTS = ["DejaVu Sans", "IPAexGothic"]
_STYLE: dict[Any, Any] = {
    "font.family": _FONTS,
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.offset_threshold": 6,
    "legend.frameon": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "kernelfit",
}
# matplotlib's settings are global, and the page draws from several threads.
_LOCK = RLock()


@cache
def _add_japanese_font() -> None:
    # Importing the package would change the font of the user's own figures.
    spec = find_spec("matplotlib_fontja")
    assert spec is not None and spec.origin is not None
    font_manager.fontManager.addfont(Path(spec.origin).parent / "fonts" / "ipaexg.ttf")


@contextmanager
def house_style() -> Iterator[None]:
    with _LOCK, mpl.rc_context(_STYLE):
        _add_japanese_font()
        yield


def plain(text: str, longest: int = 60) -> str:
    """The user's text, safe from being read as mathematics and short enough for a label."""
    return shortened(" ".join(text.split()), longest).replace("$", r"\$")


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def drawable(column: Column, encoded: Array) -> NDArray[Any]:
    return column.decode(encoded) if column.kind == "date" else encoded


def colours(count: int) -> list[str]:
    """For so many curves. Past those that can be named apart, they run through one map in order."""
    named = [BLUE, ORANGE, GREEN, _PURPLE, RED, SKY, INK]
    return (
        named[:count]
        if count <= len(named)
        else list(map(to_hex, mpl.colormaps["turbo"](np.linspace(0.03, 0.97, count))))
    )


def distinct(names: Sequence[str], longest: int) -> list[str]:
    """As labels, shortened in the middle, and only so far that they can still be told apart."""
    for length in range(longest, _LONGEST_LABEL, 4):
        short = [each if len(each) <= length else f"{each[: length // 2]}…{each[1 - length // 2 :]}" for each in names]
        if len(set(short)) == len(set(names)):
            break
    return [plain(each, _LONGEST_LABEL) for each in short]


def label_levels(axis: Axis, column: Column, codes: Array) -> None:
    """These categories stand at 0, 1, 2 and so on."""
    shown = np.arange(0, len(codes), len(codes) // 30 + 1)
    labels = distinct(column.decode(codes[shown]).tolist(), 16)
    axis.set_label_text(plain(column.name))
    axis.set_ticks(shown, labels, fontfamily=_FONTS)
    if axis.axis_name == "x" and len(labels) * max(map(cell_len, labels)) > 28:  # type: ignore[attr-defined]
        axis.set_ticks(
            shown,
            labels,
            rotation=45 if len(labels) < 12 else 90,
            ha="right" if len(labels) < 12 else "center",
            rotation_mode="anchor" if len(labels) < 12 else "default",
            fontsize=8,
        )


def label_axis(axis: Axis, column: Column, values: Array | None = None, label: str | None = None) -> None:
    """Name the axis after the column, and write its ticks as the column's values are written.

    If the values span decades, it is logarithmic, but for a straight piece down to any zero.
    """
    if values is not None and spans_decades(column, values):
        set_scale = getattr(axis.axes, f"set_{axis.axis_name}scale")  # type: ignore[attr-defined]
        least = 10 ** np.floor(np.log10(values[values > 0].min()))
        set_scale("log") if values.min() > 0 else set_scale("symlog", linthresh=least, linscale=0.5)
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
        axis.axes.autoscale_view()
    axis.set_label_text(plain(label or column.name))
    axis.set_tick_params(labelfontfamily=_FONTS)
    if column.kind == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        forms = ["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%S.%f"]
        zeros = ["", "%Y-%m", "%m-%d", "%m-%d", "%H:%M", "%H:%M"]
        offsets = ["", "", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, None, forms, offsets, zeros))  # type: ignore[no-untyped-call]
    elif column.kind == "time":
        step = next((step for step in (1, 10, 60, 600, 1800, 3600, 10800, 21600) if column.span < 7 * step), 86400)
        axis.set_major_locator(ticker.MultipleLocator(step * max(1, int(column.span / step / 6))))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: column.show(value)))
    elif column.kind == "category":
        label_levels(axis, column, np.arange(float(len(column.levels))))


def heat_colours(values: Array) -> list[tuple[str, str]]:
    """For each value, a fill from the figures' own colour map, and an ink that shows on it."""
    shares = Normalize(min(values.min(), 0), values.max())(values.ravel())
    return [(to_hex(mpl.colormaps["viridis"](float(share))), INK if share > 0.6 else "white") for share in shares]


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise InputError("figure_suffix", name=path.name)
    return suffix


def render(figure: Figure, file_format: str, dpi: int = 200) -> bytes:
    content = io.BytesIO()
    # Speed matters more than a tenth of the size.
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}} if file_format == "png" else {}
    with house_style():
        figure.savefig(content, format=file_format, dpi=dpi, **options)
    return content.getvalue()
