"""Rows within a table that are not measurements."""

import re

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError
from kernelfit.tables.cells import Kind
from kernelfit.tables.grid import Grid
from kernelfit.tables.header import declared_names

_SUMMARY = re.compile(
    r"\W*((grand |sub-?)?totals?|sum(me)?|averages?|ave?g?|mean|gesamt|mittelwert)"
    r"(\.? ?(\(.*\)|±.*)|(?P<of> \S+))?\W*|.{0,8}(合 ?計|平 ?均値?|小 ?計|総 ?計|集計)(\(.*\))?\W*|計",
    re.IGNORECASE,
)
# These can be categories too, so they count only in the rows at the foot of the table.
_STATISTIC = re.compile(
    r"\W*(median|max(imum)?|min(imum)?|count|n|range|var(iance)?|s\.?[de]\.?m?|r?sd|cv|σ"
    r"|st(an)?d?(ard)?\.? ?(dev(iation)?|error)?"
    r"|標準(偏差|誤差)|中央値|最[大小]値?|分散|変動係数|個数|件数)\W*",
    re.IGNORECASE,
)
_FOOT_ROWS = 12
_HAS_MEAN = re.compile(r"(?<![a-z])(mean|average|avg|ave|sd|stdev|std)(?![a-z])", re.IGNORECASE)
COUNTER = re.compile(r"^(no\.?|nr\.?|index|point|pt|#|番号)( |$)", re.IGNORECASE)
_CLOCK = re.compile(r"(?<![a-z])(time|elapsed)|時間|時刻", re.IGNORECASE)


def is_statistic(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(name) or _STATISTIC.fullmatch(name) or _HAS_MEAN.search(name))


def set_aside(grid: Grid, header: list[int], first: int, last: int, core: Indices) -> dict[int, str]:
    """Each such row, with the catalogue's key for the reason."""
    kinds = grid.kinds[:, first : last + 1]
    cells = (kinds != Kind.EMPTY).view(np.int8).sum(axis=0, dtype=np.int16)
    wordy = ~(kinds >= Kind.ABSENT).any(axis=0) & (cells > 0)
    wordy &= (kinds[core] == Kind.TEXT).any(axis=0) | (cells == 1)
    return {
        **dict.fromkeys(_short(grid, first, last, core), "skip_short"),
        **dict.fromkeys((first + np.flatnonzero(wordy)).tolist(), "skip_text"),
        **dict.fromkeys(_overlong(grid, header, first, last), "skip_overlong"),
        **dict.fromkeys(_markers(grid, header, first, last, core), "skip_marker"),
        **dict.fromkeys(_summaries(grid, first, last, core), "skip_summary"),
    }


def _short(grid: Grid, first: int, last: int, core: Indices) -> list[int]:
    """Between spaces, a line with too few numbers does not show which of them is missing."""
    if grid.delimiter != " ":
        return []
    widths = np.array(grid.widths[first : last + 1], dtype=np.int64)
    short, whole = (
        first + np.flatnonzero(chosen) for chosen in ((widths > 0) & (widths <= core[-1]), widths > core[-1])
    )
    if not len(short):
        return []
    # It is the last ones that are missing if the line's final number suits its own column, and not the next.
    final = widths[short - first] - 1
    suits_own, suits_next = (_distance(grid, whole, final + shift, grid.values[final, short]) < 0.5 for shift in (0, 1))
    return [int(row) for row in short[~suits_own | suits_next]]


def _distance(grid: Grid, rows: Indices, columns: Indices, values: Array) -> Array:
    """How far each value lies outside what its column holds in those rows, in widths of that range."""
    known = grid.values[:, rows]
    low, high = np.fmin.reduce(known, axis=1, initial=np.inf), np.fmax.reduce(known, axis=1, initial=-np.inf)
    beyond = np.maximum(low[columns] - values, values - high[columns]).clip(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.where(beyond == 0, 0, beyond / np.abs(high - low)[columns]))


def _markers(grid: Grid, header: list[int], first: int, last: int, core: Indices) -> list[int]:
    """Rows in which an instrument has written a code: a negative time in a log, or one number in every column.

    The rest must run in order along the first column, and these must break it.
    """
    lead = grid.values[core[0], first : last + 1]
    whole = np.flatnonzero(lead == np.round(lead))
    codes = lead[whole]
    name = " ".join(grid.texts(row, core[:1])[0] for row in header) or declared_names(grid, core, first)[0]
    is_clock = bool(_CLOCK.search(name) or COUNTER.search(name))
    # Zeros may well be a blank that was typed last, but not where the rows are numbered from 1.
    is_numbered = np.array_equal(lead[:3], [1, 2, 3]) and len(core) > 2 and bool(COUNTER.search(name) or not name)
    filling = (grid.values[np.ix_(core[1:], first + whole)] == codes).all(axis=0)
    filling &= is_numbered | ((np.abs(codes) >= 99) & (len(core) > 1))
    suspects = whole[filling | ((codes < 0) & (is_clock or not header))]
    if not len(suspects) or 3 * len(suspects) > len(lead):
        return []
    others = np.delete(np.arange(len(lead)), suspects)
    others = others[np.isfinite(lead[others])]
    if len(others) < 4:
        return []
    direction = np.sign(lead[others[-1]] - lead[others[0]])
    before, after = (others[(np.searchsorted(others, suspects) + shift).clip(0, len(others) - 1)] for shift in (-1, 0))
    breaks = (direction * (lead[suspects] - lead[before]) * (suspects - before) < 0) | (
        direction * (lead[after] - lead[suspects]) * (after - suspects) < 0
    )
    # Where a series starts again, more than the one row is out of order.
    breaks &= direction * (lead[after] - lead[before]) >= 0
    marked = np.isin(lead[suspects], lead[suspects[breaks]])
    # A baseline at -30 min may be typed out of order, but its other values are like the rest.
    marked &= (
        _distance(grid, first + others, core[1:, None], grid.values[np.ix_(core[1:], first + suspects)]) > 0.5
    ).any(axis=0)
    is_filling = np.isin(suspects, whole[filling])
    # With no name to go by, negative values that were merely measured last must not count.
    is_log = (is_clock or (breaks & (before != after)).any()) and (lead[others] >= 0).all()
    is_log = is_log and (np.diff(lead[others]) >= 0).all()
    return [first + int(row) for row in suspects[(marked & is_log) | (breaks & is_filling)]]


def _overlong(grid: Grid, header: list[int], first: int, last: int) -> list[int]:
    """Lines with more numbers than the header has fields: an unquoted 1,234 has shifted their columns."""
    if not header or header[-1] >= len(grid.widths) or grid.delimiter not in (",", ", ", " "):
        return []
    width = grid.widths[header[-1]]
    if (grid.kinds[0, first : last + 1] == Kind.TEXT).all() and width + 1 == len(grid.kinds):
        return []
    rows = first + np.flatnonzero((grid.kinds[width:, first : last + 1] >= Kind.NUMBER).any(axis=0))
    if len(rows) > max(1, 0.1 * (last - first)):
        raise InputError("overlong_rows", row=grid.row_numbers[rows[0]], width=width)
    return [int(row) for row in rows]


def _summaries(grid: Grid, first: int, last: int, core: Indices) -> list[int]:
    found = []
    for column in range(len(grid.kinds)):
        rows = first + np.flatnonzero(grid.kinds[column, first : last + 1] == Kind.TEXT)
        labels = grid.fetch(column, rows)
        # To the right of the numbers, a word is a remark on that row.
        if column > core[0] and len(rows) < (last - first) / 2 and column not in core:
            continue
        totals = {label: match for label in set(labels) if (match := _SUMMARY.fullmatch(tidy(str(label))))}
        # "Average A" may sum up a group, and "Total RNA" is a sample. Their numbers tell which.
        matches = [
            int(row)
            for row, label in (zip(rows, labels, strict=True) if totals else ())
            if label in totals
            and (not totals[label]["of"] or row == last or _sums_a_group(grid, first, int(row), core))
        ]
        # A word that names a good part of the rows, and more than a sum would, is a category.
        if len(matches) <= max(2, (last - first) / 4):
            found += matches
        for row, label in reversed(list(zip(rows[-_FOOT_ROWS:], labels[-_FOOT_ROWS:], strict=True))):
            once = labels.count(label) == 1 and len((label := str(label)).encode()) > (len(labels) > 5)
            if row not in found and not (once and _STATISTIC.fullmatch(label) and row > last - _FOOT_ROWS):
                break
            found.append(int(row))
    return [*found, last] if _sums_the_rest(grid, first, last, core) else found


def names_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(label) or _STATISTIC.fullmatch(label))


def _sums_a_group(grid: Grid, first: int, row: int, core: Indices) -> bool:
    """Whether its last number is the total or the average of some rows just above it, as far as it is written."""
    above, stated = grid.values[core[-1], max(first, row - 200) : row][::-1], grid.values[core[-1], row]
    totals = np.nancumsum(above)
    averages = totals / np.maximum(np.cumsum(np.isfinite(above)), 1)
    decimals = len(repr(float(stated)).partition(".")[2].rstrip("0"))
    return bool(np.isclose([totals[1:], averages[1:]], stated, rtol=1e-9, atol=0.5 * 10.0**-decimals).any())


def _sums_the_rest(grid: Grid, first: int, last: int, core: Indices) -> bool:
    """A total or an average with no label gives itself away in every column at once."""
    core = core[grid.kinds[core, last] != Kind.EMPTY]
    if last - first < 4 or len(core) < 2 or (grid.kinds[core, last] >= Kind.QUANTITY).any():
        return False
    for column in core:
        above, foot = grid.values[column, first:last], grid.values[column, last]
        total, count = np.nansum(above), np.isfinite(above).sum()
        if not count or not np.isclose(foot, [total, total / count], rtol=1e-5, atol=0).any():
            return False
    return bool(np.ptp(grid.values[core, first : last + 1], axis=1).all())
