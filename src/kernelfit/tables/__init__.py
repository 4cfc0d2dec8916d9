"""Tables in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from python_calamine import CalamineWorkbook

from kernelfit.arrays import as_matrix
from kernelfit.errors import InputError, unknown_name
from kernelfit.model.columns import Frame


@dataclass(frozen=True)
class Table:
    inputs: Frame
    targets: Frame


def read_table(path: Path, x: Sequence[str | int] | None = None, y: str | int | None = None) -> Table:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.suffix == ".csv":
        rows = [line.split(",") for line in path.read_text(encoding="utf-8-sig").splitlines()]
    else:
        rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    if len(rows) < 2:
        raise InputError(f"{path} has no rows of data. Put a header row above them.")
    frame = dict(zip(map(str, rows[0]), np.ascontiguousarray(as_matrix(rows[1:], str(path)).T), strict=True))

    def find(column: str | int) -> str:
        positions = {str(number): name for number, name in enumerate(frame, start=1)}
        if str(column) not in frame and str(column) not in positions:
            raise unknown_name("column", str(column), frame)
        return str(column) if column in frame else positions[str(column)]

    target = find(y or len(frame))
    inputs = [find(column) for column in x] if x else [name for name in frame if name != target]
    return Table({name: frame[name] for name in inputs}, {target: frame[target]})
