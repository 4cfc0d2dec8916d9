"""Finding the table in a sheet: which rows are its header, which are data, and which are neither."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.errors import InputError
from kernelfit.tables.asides import set_aside
from kernelfit.tables.cells import Kind
from kernelfit.tables.grid import Grid
from kernelfit.tables.layout import Layout, core_columns
from kernelfit.tables.options import Options
from kernelfit.words import Remark

_MOST_PANELS = 40


@dataclass(frozen=True, eq=False)
class Block:
    """Positions in the grid. `aside` holds the rows among the data that are not measurements, with the reason."""

    header: list[int]
    rows: Indices
    columns: Indices
    aside: dict[int, str]
    others: tuple[str, ...] = ()  # The ranges of tables that were passed over.


class SeveralTables(InputError):
    """No table of the sheet is clearly the main one."""

    areas: Sequence[str] = ()


class _Table(NamedTuple):
    """A table that the search has come upon."""

    header: list[int]
    rows: Indices
    columns: Indices

    def area(self, grid: Grid) -> str:
        top = [*self.header, self.rows[0]][0]
        return f"{grid.address(top, self.columns[0])}:{grid.address(self.rows[-1], self.columns[-1])}"


def find_block(grid: Grid, stated_header: int | None, whole: bool) -> Block | None:
    """With `whole`, the user gave the range, so a stated header is its first rows."""
    used = np.flatnonzero((grid.kinds != Kind.EMPTY).any(axis=0))
    if not len(used):
        return None
    core = core_columns(grid)
    if grid.header_rows is not None or (whole and stated_header is not None) or not len(core):
        count = next(count for count in (stated_header, grid.header_rows, 1) if count is not None)
        if len(used) <= count:
            return None
        return _finish(grid, used[:count].tolist(), int(used[count]), int(used[-1]), core)
    layout = Layout(grid, core)
    tables, beside = layout.tables(whole), []
    if not whole and stated_header is None:
        _refuse_plates(layout, tables[0])
        if beside := _beside(grid, max(tables, key=len)):
            grid = grid.without(np.concatenate([each.columns for each in beside]))
            layout = Layout(grid, core_columns(grid))
            tables = layout.tables(whole)
    rows = max(tables, key=len)
    # Where the table has its first numbers, settings have their names.
    lead = grid.kinds[layout.core[0]]
    rivals = [each for each in tables if each is rows or (_rivals(each, rows) and (lead[each] != Kind.TEXT).any())]
    if len(rivals) > 1:
        last = None if whole else _table(layout, rivals[-1])
        raise _several(grid, [_table(layout, each) for each in rivals[:_MOST_PANELS]], last)
    header, first = layout.head(int(rows[0]), stated_header)
    if whole and header and header[-1] - used[0] < 3 and layout.present[used[0] : header[-1]].min(initial=2) > 1:
        header = list(range(used[0], header[-1] + 1))
    block = _finish(grid, header, first, layout.end(int(rows[-1])), layout.core)
    passed_over = [*beside, *(_table(layout, each) for each in tables[:4] if each is not rows)]
    if block is None or not passed_over:
        return block
    return replace(block, others=tuple(each.area(grid) for each in passed_over[:4]))


def _rivals(rows: Indices, largest: Indices) -> bool:
    """Whether a table is too large to pass over beside the largest."""
    return len(rows) >= max(3, len(largest) / 10)


def _table(layout: Layout, rows: Indices) -> _Table:
    header, first = layout.head(int(rows[0]), None)
    rows = np.arange(min(first, rows[-1]), layout.end(int(rows[-1])) + 1)
    rows = rows[layout.cells[rows] > 0]
    filled = layout.grid.kinds[:, rows[0] : rows[-1] + 1] != Kind.EMPTY
    return _Table(header, rows, np.flatnonzero(filled.any(axis=1)))


def _beside(grid: Grid, rows: Indices) -> list[_Table]:
    """Constants and other tables that stand beside the largest, beyond a gutter, and do not share its header's row."""
    sampled = rows[:: len(rows) // 300 + 1]
    kinds = grid.kinds[:, sampled]
    gutters = [j for j in np.flatnonzero((kinds <= Kind.TEXT).all(axis=1)) if _is_gutter(grid, int(j), sampled)]
    panels = [np.setdiff1d(part, gutters) for part in np.split(np.arange(len(kinds)), gutters)]
    panels = [part for part in panels if (kinds[part] >= Kind.NUMBER).any()][:_MOST_PANELS]
    if len(panels) < 2:
        return []
    tables = []
    for columns in panels:
        alone = grid.without(np.setdiff1d(np.arange(len(kinds)), columns))
        layout = Layout(alone, core_columns(alone))
        tables.append(_table(layout, max(layout.tables(whole=False), key=len)))
    main = max(tables, key=lambda table: (bool(table.header), len(table.rows) * len(table.columns)))
    if not main.header:
        return []
    # A column that is named in the same row belongs, however far down its values start.
    belongs = [
        each is main
        or (_is_named(grid, main.header, each) and not (_is_list(grid, each) and 2 * len(each.rows) < len(main.rows)))
        for each in tables
    ]
    main = main._replace(columns=np.concatenate([each.columns for each in compress(tables, belongs)]))
    apart = [each for each, is_part in zip(tables, belongs, strict=True) if not is_part]
    named = (each for each in apart if each.header and len(each.columns) > 1 and not _is_list(grid, each))
    if rivals := [each for each in named if _rivals(each.rows, main.rows)]:
        raise _several(grid, sorted([main, *rivals], key=lambda table: table.columns[0]))
    return apart


def _is_gutter(grid: Grid, column: int, rows: Indices) -> bool:
    """Empty, or a rule such as |."""
    return not any(character.isalnum() for cell in set(grid.fetch(column, rows)) for character in str(cell or ""))


def _is_named(grid: Grid, header: list[int], table: _Table) -> bool:
    kinds = grid.kinds[table.columns, header[-1]]
    if table.header:
        # A name may stand a row higher, beside a heading over the other columns.
        is_higher = table.header[-1] == header[0] - 1 and not kinds.any()
        return is_higher or not set(header).isdisjoint(table.header)
    return bool((kinds != Kind.EMPTY).all() and (kinds[0] != Kind.TEXT or not _is_list(grid, table)))


def _is_list(grid: Grid, table: _Table) -> bool:
    """Names, each with one value."""
    kinds = grid.kinds[np.ix_(table.columns, table.rows[:50])]
    return bool((kinds[0] <= Kind.ABSENT).all() and (kinds >= Kind.NUMBER).any(axis=1).sum() == 1)


def _several(grid: Grid, tables: list[_Table], last: _Table | None = None) -> InputError:
    """A range is offered only once it has been tried, and has given that very table."""
    first, second, *rest = tables
    if not (_reads_back(grid, first) and _reads_back(grid, second)):
        rows = grid.row_numbers[[first.rows[0], second.rows[0]]]
        return InputError("several_tables_tangled", first=rows[0], second=rows[1])
    areas = [each.area(grid) for each in (first, second, *(each for each in rest if _reads_back(grid, each)))]
    join: Remark | str = ""
    if last is not None and np.array_equal(first.columns, second.columns):
        joined = first._replace(rows=np.append(first.rows, last.rows))
        if set(_read(grid, joined)) >= set(grid.row_numbers[joined.rows]):
            areas.append(joined.area(grid))
            join = Remark("join_tables", area=areas[-1])
    said = {"first": areas[0], "second": areas[1], "join": join}
    refusal = SeveralTables("several_tables_in_sheet" if grid.sheet else "several_tables", sheet=grid.sheet, **said)
    refusal.areas = areas
    return refusal


def _reads_back(grid: Grid, table: _Table) -> bool:
    return _read(grid, table) == list(grid.row_numbers[[*table.header, *table.rows]])


def _read(grid: Grid, table: _Table) -> list[int]:
    """The numbers of the rows that the table's range would give, from its header on."""
    part = grid.within(Options(range=table.area(grid)))
    try:
        block = find_block(part, None, whole=True)
    except InputError:
        return []
    return [] if block is None else list(part.row_numbers[[*block.header, *sorted([*block.rows, *block.aside])]])


def _refuse_plates(layout: Layout, rows: Indices) -> None:
    """Under a header that numbers the wells, a plate reader gives each reading several rows, and its time once."""
    grid, wells = layout.grid, layout.core
    if len(wells) < 4 or len(rows) < 4 or not (np.diff(grid.values[wells, rows[0]]) == 1).all():
        return
    # The header's own numbers make it the first of the rows.
    readings = np.flatnonzero((grid.kinds[: wells[0], rows[1:100]] >= Kind.NUMBER).any(axis=0))
    gaps = np.diff(readings, append=len(rows[1:100]))
    if len(gaps) and gaps[0] >= 3 and (gaps[:-1] == gaps[0]).all():
        raise InputError("plate_layout", row=grid.row_numbers[rows[1]], lines=gaps[0])


def _finish(grid: Grid, header: list[int], first: int, last: int, core: Indices) -> Block | None:
    if first > last:
        return None
    filled = grid.kinds[:, first : last + 1] != Kind.EMPTY
    kept = filled.any(axis=0)
    named = (grid.kinds[:, header] != Kind.EMPTY).any(axis=1)
    columns = np.flatnonzero(named | (2 * np.count_nonzero(filled, axis=1) > np.count_nonzero(kept)))
    aside = set_aside(grid, header, first, last, core) if len(core) and grid.header_rows is None else {}
    kept[[row - first for row in aside]] = False
    return Block(header, first + np.flatnonzero(kept), columns, aside) if kept.any() and len(columns) else None
