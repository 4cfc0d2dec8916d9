"""Which columns may be inputs or the target, if the user names none."""

import re
from collections.abc import Sequence

import numpy as np

from kernelfit.data.labels import tidy
from kernelfit.tables.asides import is_statistic
from kernelfit.tables.fields import Field
from kernelfit.tables.sheet import Sheet
from kernelfit.words import Remark

_COUNTER = re.compile(
    r"(sample|specimen|run|exp(eriment)?\.?|test|trial|row|record|data|試料|サンプル|実験|試験|通し|行)?[ _]?"
    r"(no\.?|nr\.?|number|id|#|index|idx|番号|連番)?|unnamed: ?\d+|column [a-z]+|[a-z]+列",
    re.IGNORECASE,
)
# A column that is mostly empty is an input only from so many values, and this share of the rows.
_LEAST_VALUES, _LEAST_SHARE = 2, 0.02


def usable(sheet: Sheet, taken: Sequence[Field], needed: int, blanks: bool = False) -> tuple[list[Field], list[Remark]]:
    """The other columns, less remarks, sample names and row numbers, as far as `needed` columns remain.

    With `blanks`, a column of numbers is kept though it is mostly empty.
    """
    free = [field for field in sheet.fields if field not in taken and field.readable.any()]
    remarks = []
    tests = {
        "read_names": _names_samples,
        "read_counter": _counts_rows,
        "read_sparse": _is_aside if blanks else _is_sparse,
    }
    if not sheet.block.header:
        del tests["read_counter"]
    for reason, test in tests.items():
        for field in [field for field in free if not field.is_stated and test(field)]:
            if len(free) > needed:
                free.remove(field)
                remarks.append(Remark(reason, name=field.name))
    return free, remarks


def _is_sparse(field: Field) -> bool:
    return bool(field.readable.mean() < 0.5)


def _is_aside(field: Field) -> bool:
    """A calculation beside the table, such as the mean of each set of replicates, would give the target away."""
    is_input = field.heading.parts and not is_statistic(field.name) and field.readable.sum() >= _LEAST_VALUES
    return _is_sparse(field) and not (is_input and field.readable.mean() >= _LEAST_SHARE)


def _names_samples(field: Field) -> bool:
    if not field.is_text:
        return False
    labels = field.values[field.readable][:20_000]
    return bool(not 1 < len(np.unique(labels)) <= 0.8 * len(labels)) or _is_sparse(field)


def _counts_rows(field: Field) -> bool:
    """It takes the name as well: 1, 2, 3 under "day" or "cycle" is an input."""
    if field.values.dtype.kind != "f" or not _COUNTER.fullmatch(tidy(field.name)):
        return False
    numbers = field.values[field.readable]
    if not field.heading.parts:
        return bool((np.diff(numbers) == 1).all())
    return bool((numbers % 1 == 0).all() and len(np.unique(numbers)) > 0.8 * len(numbers))


def last_numbers(fields: Sequence[Field]) -> Field:
    """The likeliest target."""
    return next((field for field in reversed(fields) if field.values.dtype.kind == "f"), fields[-1])
