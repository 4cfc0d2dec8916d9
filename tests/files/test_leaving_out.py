"""Rows and cells that the user leaves out, through the commands and `read_table`."""

import numpy as np
import openpyxl
import pytest
from support import write_columns

import kernelfit
from kernelfit import InputError

X = np.arange(12.0)


def test_a_row_goes_for_every_target_and_a_cell_for_its_own(folder):
    write_columns("runs.csv", x=X, a=2 * X, b=3 * X)
    table = kernelfit.read_table("runs.csv", y=["a", "b"], leave_out=[2, "ｃ５"])
    assert table.rows.tolist() == list(range(3, 14)) and not np.isnan(table.targets["a"]).any()
    assert table.rows[np.isnan(table.targets["b"])].tolist() == [5]
    assert [(skip.row, str(skip.reason)) for skip in table.skipped] == [(2, "you left it out")]


@pytest.mark.parametrize("place", [1, 14, "Z3", "B", "3.5", "B3:B4"])
def test_a_place_that_is_not_in_the_data_is_refused(folder, place):
    with pytest.raises(InputError, match="no row or cell of the data in A1:B13"):
        kernelfit.read_table(write_columns("runs.csv", x=X, y=X), leave_out=place)


def test_the_fit_and_the_campaign_go_without_it_and_say_so(run):
    y = np.where(X == 1, 99, 20 - (X - 8) ** 2 / 4)
    write_columns("runs.csv", x=X, y=y)
    found = run("fit", "runs.csv", "--leave-out", "B3", "--keep-all", "--json").json
    assert found["cv"]["rmse"] == pytest.approx(kernelfit.fit(np.delete(X, 1), np.delete(y, 1), keep_all=True).cv.rmse)
    assert "You left out readings in these rows" in run("fit", "runs.csv", "--leave-out", 3).out
    found = run("suggest", "runs.csv", "--maximize", "y", "--leave-out", "B3", "--replicates", "--json").json
    assert (found["best_row"], found["pending"]) == (10, [])


def test_a_column_with_no_header_answers_to_its_name_in_either_language(read):
    assert list(read("1,5,2\n2,7,4\n3,6,6\n", x="A列", y="column C").inputs) == ["column A"]


def test_a_campaign_remembers_it_through_sorting_until_it_is_corrected(run):
    write_columns("runs.csv", **{"heat (℃)": X + 0.5, "y": np.where(X == 1, 99, 20 - (X - 8) ** 2 / 4)})
    assert run("suggest", "runs.csv", "--maximize", "y", "--leave-out", 3).status == 0
    book = openpyxl.load_workbook("runs-next.xlsx")
    book.active.insert_rows(2)
    book.active["A2"], book.active["B2"] = 0.7, 5
    book.save("runs-next.xlsx")
    assert run("suggest", "runs-next.xlsx", "--json").json["best_row"] == 11
    book.active["B4"] = 21
    book.save("runs-next.xlsx")
    found = run("suggest", "runs-next.xlsx", "--json").json
    assert found["best_row"] == 4 and any("no longer in the table" in note for note in found["notes"])


def test_predictions_keep_the_place_of_a_row_that_has_only_a_name(run, folder):
    kernelfit.solve({"x": X}, 2 * X, "linear", 1e-9).save("line.kfit")
    (folder / "new.csv").write_text("x,name\n1,a\n,b\n3,c\n4,d\n")
    lines = [line.split(",") for line in run("predict", "line.kfit", "new.csv").out.splitlines()[1:]]
    assert [(line[1], line[2] and round(float(line[2]))) for line in lines] == [("a", 2), ("b", ""), ("c", 6), ("d", 8)]
