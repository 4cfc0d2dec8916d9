"""A sheet that predicts through live formulas, for a colleague who has no Python."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.kernels import Kernel
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.fitted import Fitted
from kernelfit.report.spreadsheet import FORMATS, Book
from kernelfit.solvers.planner import APPROXIMATE
from kernelfit.words import Words

MOST_ROWS, MOST_INPUTS, _MOST_FACTORS = 2000, 20, 100
# Excel's limit. Each factor of the kernel has a column to itself to stay within it.
_LONGEST_FORMULA, _LONGEST_CELL = 8192, "$AA$1000"
SERIAL_OF_1970 = 25_569
# A date before 1900 is typed as text. The calendar repeats after 2,000 years, which are 730,485 days.
_OLD_DATE = "DATE(LEFT({0},4)+2000,MID({0},6,2),MID({0},9,2))-730485+IF(LEN({0})>10,TIMEVALUE(MID({0},12,8)),0)"
# From what is typed to the model's own encoding. An empty cell must not count as zero.
ENCODINGS = {
    "number": "IF(ISNUMBER({0}),{0},NA())",
    "date": f"(IF(ISNUMBER({{0}}),{{0}},{_OLD_DATE})-{SERIAL_OF_1970})",
    "time": "IF(ISNUMBER({0}),{0}*86400,NA())",
}
# As a share of the range of the curve.
_AGREEMENT = 1e-4


def can_express(model: Fitted) -> bool:
    """Spreadsheets have no Bessel function of fractional order, and an ensemble needs every member's variance."""
    kernel, count = model.leader.kernel, len(model.inputs)
    leaves, cells = list(kernel.core.leaves()), [_LONGEST_CELL] * count
    ensemble = model.ensemble
    is_one_curve = len(ensemble.members) == 1 and not (ensemble.tails or ensemble.direction or ensemble.hits)
    is_one_curve = is_one_curve and model.findings.known_recipes is None and not model.outcomes
    if not is_one_curve or (ensemble.forecast and ensemble.forecast.share) or model.n_rows > MOST_ROWS:
        return False
    if count > MOST_INPUTS or len(leaves) > _MOST_FACTORS:
        return False
    formulas = [leaf.formula(cells, cells, lambda *_: _LONGEST_CELL) for leaf in leaves]
    formulas += [kernel.embedding_formula(j, "") for j in range(count)]
    is_short = all(formula is not None and len(formula) < _LONGEST_FORMULA for formula in formulas)
    return is_short and (model.leader.posterior.solver not in APPROXIMATE or _is_one_sum(model))


def _is_one_sum(model: Fitted) -> bool:
    """Whether an approximate solver's curve is Σ cᵢ k(x, xᵢ). One made of neighbourhoods is far from it."""
    leader, curve = model.leader, model.leader.curve(model.points)
    summed = leader.level + leader.kernel(model.points) @ model.coefficients
    return bool(np.abs(summed - curve).max() <= _AGREEMENT * np.ptp(curve))


def typing_format(book: Book, column: Column) -> Any:
    form = {**FORMATS, "category": "@"}.get(column.kind, "General")
    return book.workbook.add_format({"bg_color": "#FFF2CC", "border": 1, "align": "right", "num_format": form})


class PredictSheet:
    """The inputs and the answer on top. Below, a row for each measurement, and to their right the categories."""

    def __init__(self, book: Book, name: str, model: Fitted, words: Words) -> None:
        self._book, self._model, self._words, count = book, model, words, len(model.inputs)
        self._core, embed = model.leader.kernel.core, model.leader.kernel.embed
        self._families = list(dict.fromkeys(leaf for leaf in self._core.leaves() if not leaf.is_constant))
        self._top, self._free_column = count + 8, count + 2 + len(self._families)
        self._start = model.points[len(model.points) // 2][None]
        self._points, self._embedded_start = embed(model.points), embed(self._start)
        header = [*(column.name for column in model.inputs), words("coefficient"), "k"]
        header += [family.label(words) for family in self._families]
        self._sheet = book.table(name, header, np.column_stack([self._points, model.coefficients]).tolist(), self._top)

    def fill(self) -> None:
        write, words, top = partial(self._book.write, self._sheet), self._words, self._top
        write(0, 0, words("sheet_predict_help"))
        write(top - 5, 0, words("sheet_predict_working"))
        write(top - 2, 0, words("sheet_predict_encoded"))
        self._answer(self._kernel([self._input(j, column) for j, column in enumerate(self._model.inputs)]))
        self._sheet.set_column(0, 0, 32)
        self._sheet.set_column(1, 1, 28)

    def _input(self, j: int, column: Column) -> str:
        """The cell to type in, and the one that encodes it, whose address is returned."""
        sheet, cell = self._sheet, f"$B${j + 2}"
        self._book.write(sheet, j + 1, 0, column.name)
        self._book.write(sheet, j + 1, 1, column.decode_one(self._start[0, j]), typing_format(self._book, column))
        if column.kind == "category":
            levels = self._listed(column.name, column.levels)
            sheet.data_validation(j + 1, 1, j + 1, 1, {"validate": "list", "source": f"={levels}"})
            # MATCH would ignore letter case, and take ~ * ? for wildcards.
            same = f'EXACT({levels},{cell}&"")'
            encoded = f"IF(SUMPRODUCT(1*{same})=1,SUMPRODUCT({same}*ROW({levels}))-ROW(INDEX({levels},1)),NA())"
            hint = self._words("sheet_predict_choices", count=len(column.levels))
        else:
            encoded = str(self._model.leader.kernel.embedding_formula(j, ENCODINGS[column.kind].format(cell)))
            hint = self._words("sheet_predict_range", low=column.show(column.low), high=column.show(column.high))
        self._book.write(sheet, j + 1, 2, hint)
        sheet.write_formula(self._top - 1, j, f"={encoded}", None, float(self._embedded_start[0, j]))
        return str(xl_rowcol_to_cell(self._top - 1, j, True, True))

    def _kernel(self, typed: list[str]) -> Array:
        """Each family's value between the typed inputs and each row, and their combination, which is returned."""
        count, values = len(typed), self._core(self._points, self._embedded_start)[:, 0]
        rows = [[xl_rowcol_to_cell(self._top + 1 + i, j) for j in range(self._free_column)] for i in range(len(values))]
        listed = cache(self._listed)
        for place, family in enumerate(self._families, start=count + 2):
            for row, value in zip(rows, family(self._points, self._embedded_start)[:, 0].tolist(), strict=True):
                self._sheet.write_formula(row[place], f"={family.formula(typed, row[:count], listed)}", None, value)
        for row, value in zip(rows, values.tolist(), strict=True):
            cells = dict(zip(self._families, row[count + 2 :], strict=False))
            combined = self._core.written(partial(_operand, cells))
            self._sheet.write_formula(row[count + 1], f"={combined}", None, value)
        return values

    def _answer(self, values: Array) -> None:
        model, book, words, count = self._model, self._book, self._words, len(self._model.inputs)
        member, row = model.leader, self._top - 4
        ranges = (xl_range(self._top + 1, j, self._top + len(values), j) for j in (count, count + 1))
        latent = f"={member.level!r}+SUMPRODUCT({','.join(ranges)})"
        book.write(self._sheet, row, 0, words("sheet_predict_sum"))
        self._sheet.write_formula(row, 1, latent, None, float(member.level + model.coefficients @ values))
        label = "predicted_of" if member.transform.is_linear else "median_of"
        book.write(self._sheet, count + 1, 0, words(label, name=model.target.name), book.heading)
        answer = f'=IFERROR({_backward(member.transform, f"$B${row + 1}")},"{words("sheet_predict_check")}")'
        self._sheet.write_formula(
            count + 1,
            1,
            answer,
            book.workbook.add_format({"bold": True, "bottom": 1}),
            float(member.median(self._start)[0]),
        )

    def _listed(self, title: str, values: Sequence[str | float]) -> str:
        """Writes a list in the next free column, and returns its range."""
        self._free_column += 1
        self._sheet.set_column(self._free_column, self._free_column, 19)
        heading = self._book.heading if isinstance(values[0], str) else self._book.number_heading
        self._book.write(self._sheet, self._top, self._free_column, title, heading)
        for row, value in enumerate(values, start=self._top + 1):
            self._book.write(self._sheet, row, self._free_column, value)
        return str(xl_range_abs(self._top + 1, self._free_column, self._top + len(values), self._free_column))


def _operand(cells: Mapping[Kernel, str], leaf: Kernel) -> str:
    """A family's own cell, or a constant's value."""
    return cells.get(leaf) or str(leaf)


def _backward(transform: TargetTransform, cell: str) -> str:
    z, knee = cell if transform.unit > 0 else f"(-{cell})", transform.knee
    scaled = {
        "identity": z,
        "sqrt": f"(MAX({z},0)+{knee!r}*LN(1+EXP(-MIN(ABS({z})/{knee!r},700))))^2" if knee else f"MAX({z},0)^2",
        "log": f"EXP(MIN({z},LN({transform.reach!r})))*(1+MAX({z}-LN({transform.reach!r}),0))",
        "logit": f"1/(1+EXP(-{z}))",
        "arcsine": f"SIN(MEDIAN(0,{z},PI()/2))^2",
    }[transform.kind]
    value = scaled if transform.kind == "identity" else f"{transform.origin!r}+({transform.unit!r})*{scaled}"
    value = value if transform.lower is None else f"MAX({value},{transform.lower!r})"
    return value if transform.upper is None else f"MIN({value},{transform.upper!r})"
