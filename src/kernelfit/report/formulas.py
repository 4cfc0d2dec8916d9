"""A sheet that predicts through live formulas, for a colleague who has no Python."""

from typing import Any

import numpy as np
from xlsxwriter.utility import xl_rowcol_to_cell

from kernelfit.kernels import Category, Constant, Dot, Family, Kernel, Periodic, Polynomial, Radial, Sum
from kernelfit.model.fitted import Fitted
from kernelfit.model.transform import REACH, Transform
from kernelfit.model.warp import Warp
from kernelfit.report.spreadsheet import FORMATS, Book
from kernelfit.words import Words

MOST_ROWS, MOST_INPUTS = 2000, 20
# From a spreadsheet's days since 1900, and its times in days, to the model's own encoding.
_ENCODINGS = {"number": "{}", "date": "({}-25569)", "time": "({}*86400)"}


def can_express(model: Fitted) -> bool:
    """Spreadsheets have no Bessel function of fractional order, and a blend needs every member's variance."""
    leaves = model.kernel.leaves()
    closed = all(leaf.decay() for leaf in leaves if isinstance(leaf, Radial))
    modest = model.n_rows <= MOST_ROWS and len(model.inputs) <= MOST_INPUTS
    return closed and modest and len(model.blend.members) == 1


def add_sheet(book: Book, name: str, model: Fitted, words: Words) -> None:
    count, member = len(model.inputs), model.leader
    top = count + 5
    start = model.points[len(model.points) // 2]
    points, warped_start = member.warped(model.points), member.warped(start[None])
    rows = np.column_stack([points, model.coefficients]).tolist()
    sheet = book.table(name, [*(column.name for column in model.inputs), words("coefficient"), "k"], rows, top)
    book.write(sheet, 0, 0, words("sheet_predict_help"))
    typed = []
    for j, column in enumerate(model.inputs):
        style = book.workbook.add_format(
            {"bg_color": "#FFF2CC", "border": 1, "num_format": FORMATS.get(column.kind, "General")}
        )
        book.write(sheet, j + 1, 0, column.name)
        book.write(sheet, j + 1, 1, column.decode(start[j : j + 1])[0].item(), style)
        cell = f"$B${j + 2}"
        if column.kind == "category":
            for code, level in enumerate(column.levels):
                book.write(sheet, top + 1 + code, count + 3 + j, level)
            levels = ":".join(xl_rowcol_to_cell(top + k, count + 3 + j, True, True) for k in (1, len(column.levels)))
            sheet.data_validation(j + 1, 1, j + 1, 1, {"validate": "list", "source": f"={levels}"})
            typed.append(f'(MATCH({cell}&"",{levels},0)-1)')
        else:
            encoded = "=" + _warped(member.warp, j, _ENCODINGS[column.kind].format(cell))
            sheet.write_formula(count + 3, j + 2, encoded, None, float(warped_start[0, j]))
            typed.append(xl_rowcol_to_cell(count + 3, j + 2, True, True))
            book.write(
                sheet,
                j + 1,
                2,
                words("sheet_predict_range", low=column.show(column.low), high=column.show(column.high)),
            )
    values = model.kernel(points, warped_start)[:, 0]
    for i, value in enumerate(values.tolist(), start=top + 1):
        own = [xl_rowcol_to_cell(i, j) for j in range(count)]
        sheet.write_formula(i, count + 1, "=" + _formula(model.kernel, typed, own), None, value)
    ranges = (f"{xl_rowcol_to_cell(top + 1, j)}:{xl_rowcol_to_cell(top + len(values), j)}" for j in (count, count + 1))
    latent = f"={member.level!r}+SUMPRODUCT({','.join(ranges)})"
    sheet.write_formula(count + 3, 1, latent, None, float(member.level + model.coefficients @ values))
    book.write(sheet, count + 3, 0, words("sheet_predict_sum"))
    label = "predicted_of" if member.transform.is_linear else "median_of"
    book.write(sheet, count + 1, 0, words(label, name=model.target.name), book.heading)
    answer = float(member.median(start[None])[0])
    sheet.write_formula(count + 1, 1, "=" + _backward(member.transform, f"$B${count + 4}"), book.heading, answer)
    sheet.set_column(0, 0, 28)


def _formula(kernel: Kernel, new: list[str], old: list[str]) -> str:
    if isinstance(kernel, Constant):
        return repr(kernel.value)
    if not isinstance(kernel, Family):
        parts = kernel.terms if isinstance(kernel, Sum) else kernel.factors
        return "(" + ("+" if isinstance(kernel, Sum) else "*").join(_formula(part, new, old) for part in parts) + ")"
    seen = kernel.columns(len(new))

    def each(values: Any) -> list[Any]:
        return list(np.broadcast_to(values, len(seen)).tolist())

    if isinstance(kernel, Category):
        (j,), reach = seen, np.broadcast_to(kernel.parameters()["length_scale"], kernel.levels or 1) ** -2.0
        lookup = "INDEX({{" + ",".join(map(repr, reach.tolist())) + "}},1,{}+1)"
        return f"IF({new[j]}={old[j]},1,EXP(-({lookup.format(new[j])}+{lookup.format(old[j])})/2))"
    pairs = list(zip(seen, each(kernel.parameters()["length_scale"]), strict=True))
    if isinstance(kernel, Dot):
        centres = zip(pairs, each(kernel.center or 0.0), strict=True)
        dot = "+".join(f"({new[j]}-({c!r}))*({old[j]}-({c!r}))/{scale!r}^2" for (j, scale), c in centres)
        return (
            f"({dot}+{kernel.parameters()['offset'][0]!r})^{kernel.power}"
            if isinstance(kernel, Polynomial)
            else f"({dot})"
        )
    if isinstance(kernel, Periodic):
        periods = zip(pairs, each(kernel.parameters()["period"]), strict=True)
        r2 = "+".join(f"(2*SIN(PI()*({new[j]}-{old[j]})/{period!r})/{scale!r})^2" for (j, scale), period in periods)
    else:
        r2 = "+".join(f"(({new[j]}-{old[j]})/{scale!r})^2" for j, scale in pairs)
    decay = kernel.decay() if isinstance(kernel, Radial) else None
    assert decay is not None
    z = f"({decay.rate!r}*{'SQRT' * decay.of_distance}({r2}))"
    terms = [f"{factor!r}*{z}^{power}" for power, factor in enumerate(decay.polynomial) if power and factor]
    # LibreOffice takes an underflow for an error.
    return f"({'+'.join(['1', *terms])})*EXP(-MIN({z},700))"


def _warped(warp: Warp | None, column: int, value: str) -> str:
    if warp is None or not warp.strengths[column]:
        return value
    low, span, strength = (float(each[column]) for each in (warp.lows, warp.spans, warp.strengths))
    position = f"(({value}-({low!r}))/{span!r})"
    inside, growth = f"MEDIAN(0,{position},1)", f"(EXP({strength!r})-1)"
    stretch = f"(1+{growth}*{inside})"
    return f"{low!r}+{span!r}*(LN({stretch})+{growth}*({position}-{inside})/{stretch})/({strength!r})"


def _backward(transform: Transform, cell: str) -> str:
    z, knee = cell if transform.unit > 0 else f"(-{cell})", transform.knee
    scaled = {
        "identity": z,
        "sqrt": f"(MAX({z},0)+{knee!r}*LN(1+EXP(-MIN(ABS({z})/{knee!r},700))))^2" if knee else f"MAX({z},0)^2",
        "log": f"EXP(MIN({z},LN({REACH})))*(1+MAX({z}-LN({REACH}),0))",
        "logit": f"1/(1+EXP(-{z}))",
        "arcsine": f"SIN(MEDIAN(0,{z},PI()/2))^2",
    }[transform.kind]
    value = scaled if transform.kind == "identity" else f"{transform.origin!r}+({transform.unit!r})*{scaled}"
    value = value if transform.lower is None else f"MAX({value},{transform.lower!r})"
    return value if transform.upper is None else f"MIN({value},{transform.upper!r})"
