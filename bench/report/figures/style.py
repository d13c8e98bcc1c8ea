"""The look that all figures share, and how they become files."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from bench.report.document.tables import display_width
from bench.report.document.text import printable
from bench.report.figures import fonts

COLUMN = 3.5  # A journal's column, in inches.
DPI = 200
PNG_COLOURS = 256
ROW_LINES = 4  # Of a row's name. Configs may differ anywhere in theirs.

# Okabe and Ito's palette. Series also differ in dash or marker, for print in grey.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9",
)  # fmt: skip
GREY, PALE = "#666666", "#DDDDDD"
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^Dv"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": ":", "zorder": 1}

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A name such as $x$ is text.
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "figure.labelsize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "figure.titlesize": 7.5,
    "axes.titley": 1.0,  # Finding a title's place would measure every tick again.
}


def canvas(height: float, width: float = COLUMN) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def single(height: float, x: str = "", y: str = "") -> tuple[Figure, Axes]:
    figure = canvas(height)
    axes = figure.add_subplot()
    axes.set(xlabel=x, ylabel=y)
    return figure, axes


def label(name: str, width: int = 32, lines: int = 2) -> str:
    """Wrap a name to `lines` lines of `width` characters, and cut its middle if it is too long."""
    name = fonts.legible(printable(name))
    width = max(width * len(name) // max(display_width(name), 1), 4)  # Chinese letters are wide.
    # A form feed lets a long word break after "_" or "(", and is then removed.
    words = [re.sub("(?<=[_(])", "\f", w) if len(w) > width else w for w in name.split()]
    broken = textwrap.wrap(" ".join(words), width, replace_whitespace=False)
    wrapped = [line.replace("\f", "") for line in broken]
    if len(wrapped) > lines:
        rest = " ".join(wrapped[lines - 1 :])
        wrapped[lines - 1 :] = [f"{rest[: width // 2]}…{rest[1 + width // 2 - width :]}"]
    return "\n".join(wrapped)


def name_rows(axes: Axes, names: Sequence[str], width: int = 32) -> None:
    """Name the rows 0, 1, ... of a chart from the top down."""
    axes.set_yticks(
        range(len(names)), [label(name, width, ROW_LINES) for name in names], linespacing=1.05
    )
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def rows_height(names: Sequence[str], width: int = 32) -> float:
    breaks = max(label(name, width, ROW_LINES).count("\n") for name in names)
    return 0.6 + len(names) * (0.15 + 0.1 * breaks)


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def legend(figure: Figure, entries: Iterable[tuple[Any, str]], columns: int = 1) -> None:
    handles, names = zip(*entries, strict=True)
    labels = [label(name, 56 // columns) for name in names]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.2)


def with_warning(draw: Callable[[], Figure], warning: str) -> Figure:
    figure = draw()
    figure.suptitle(warning, color=VERMILION)
    figure.set_figheight(figure.get_figheight() + 0.2)
    return figure


def _use_fonts(figure: Figure) -> None:
    texts = figure.findobj(Text)
    families = fonts.families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set_text(fonts.legible(text.get_text()))
        text.set_fontfamily(families)


def styled(draw: Callable[[], Figure]) -> Figure:
    """Return a figure in the report's style, for a caller who shows or saves it."""
    with matplotlib.style.context("default"), mpl.rc_context(_SETTINGS):
        figure = draw()
        _use_fonts(figure)
    return figure


def to_files(draw: Callable[[], Figure]) -> tuple[bytes, bytes]:
    """Draw a figure as PNG and as PDF, whatever the user's own matplotlib settings."""
    png, pdf = BytesIO(), BytesIO()
    with matplotlib.style.context("default"), mpl.rc_context(_SETTINGS):
        figure = styled(draw)
        agg = FigureCanvasAgg(figure)
        pixels, size = agg.print_to_buffer()  # type: ignore[no-untyped-call]
        figure.set_layout_engine(None)  # It is laid out now, and that is the slow part.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.quantize(PNG_COLOURS, Image.Quantize.MAXCOVERAGE).save(png, "png", dpi=(DPI, DPI))
    return png.getvalue(), pdf.getvalue()
