"""Guards for zipped workbooks, applied before the reader allocates.

The reader holds a sheet as one dense rectangle, so a single cell at XFD1048576 would ask for 500 GB.
"""

import io
import re
import zipfile

import numpy as np

from kernelfit.arrays import Indices, Mask
from kernelfit.tables.options import MOST_SHEET_CELLS, MOST_UNPACKED_BYTES, check_limit, column_number

_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</(?:\w+:)?c>', re.DOTALL)
_ROW_GAP, _COLUMN_GAP, _MOST_STRAYS = 2000, 100, 100


def without_strays(content: bytes) -> tuple[bytes, list[str]]:
    """The workbook less the few cells that lie far from all the others, and their addresses."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        check_limit(unpacked, MOST_UNPACKED_BYTES, "limit_unpacked")
        sheets = (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name))
        trimmed = {name: _trim(xml) for name in sheets if _is_sparse(xml := archive.read(name))}
        addresses = [address for _, found in trimmed.values() for address in found]
        if not addresses:
            return content, []
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
            for name in archive.namelist():
                rewritten.writestr(name, trimmed[name][0] if name in trimmed else archive.read(name))
    return copy.getvalue(), addresses


def _is_sparse(xml: bytes) -> bool:
    """Whether the sheet's rectangle may be far larger than its cells could fill."""
    last = xml.rfind(b"row r=")
    found = re.match(rb'row r="(\d+)"', xml[last : last + 20]) if last >= 0 else None
    width = 26 if not re.search(rb' r="[A-Z]{2}', xml) else 16_384 if re.search(rb' r="[A-Z]{3}', xml) else 702
    return found is None or int(found[1]) * width > 1_000_000 + len(xml)


def _trim(xml: bytes) -> tuple[bytes, list[str]]:
    cells = [(int(cell[2]), column_number(cell[1].decode()), *cell.span()) for cell in _CELL.finditer(xml)]
    if not cells:
        return xml, []
    rows, columns, starts, ends = np.array(cells).T
    stray = _far(rows, _ROW_GAP) | _far(columns, _COLUMN_GAP)
    area = (int(np.ptp(rows[~stray])) + 1) * (int(np.ptp(columns[~stray])) + 1)
    check_limit(area, MOST_SHEET_CELLS, "limit_sheet_cells")
    kept = zip([0, *ends[stray]], [*starts[stray], len(xml)], strict=True)
    addresses = [found[1] + found[2] for start in starts[stray] if (found := _CELL.match(xml, start))]
    return b"".join(xml[start:end] for start, end in kept), [address.decode() for address in addresses]


def _far(places: Indices, gap: int) -> Mask:
    used = np.unique(places)
    islands = np.searchsorted(used[1:][np.diff(used) > gap], places, side="right")
    apart = islands != np.bincount(islands).argmax()
    return np.asarray(apart & (apart.sum() <= min(_MOST_STRAYS, len(places) // 3)))
