"""The workbook that is the campaign."""

from zipfile import ZipFile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from support import write_columns

HEAT, RESIN = [80, 100, 120, 140, 160, 90, 130, 150], [50, 70, 60, 80, 55, 75, 65, 72]


def own_book(path, under):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Space").write_formula("A1", "=MAX(runs!D4:D11)", None, 8.8)
        sheet = book.add_worksheet("runs")
        sheet.write("B1", "Curing trials")
        sheet.write_row("B3", ["heat (°C)", "resin", "strength", "memo"])
        for row, (heat, resin) in enumerate(zip(HEAT, RESIN, strict=True), start=3):
            sheet.write_row(row, 1, [heat, resin], book.add_format({"num_format": "0.0"}))
            sheet.write_formula(row, 3, f"=B{row + 1}/25+C{row + 1}/25", None, (heat + resin) / 25)
        sheet.write_string("E5", "=bubbles")
        sheet.write_comment("D4", "check")
        sheet.write_row("B12", under)
        (chart := book.add_chart({"type": "scatter"})).add_series(
            {"categories": "=runs!B4:B11", "values": "=runs!D4:D11"}
        )
        sheet.insert_chart("H3", chart)


def settings(book):
    return {row[0].value: row[1] for row in book["Campaign"].rows}


def recipes(outcome):
    return [tuple(each["inputs"].values()) for each in outcome.json["suggestions"]]


@pytest.mark.parametrize(
    ("under", "title"), [([], "runs"), (["* by hand"], "runs"), (["mean", "=AVERAGE(C4:C11)"], "Data")]
)
def test_the_users_own_workbook_comes_through_and_is_all_that_the_next_round_needs(run, under, title):
    own_book("a.xlsx", under)
    stated = "--maximize", "strength", "--constraint", "HEAT / resin <= 2", "--same", "heat", "-n", 2
    first = recipes(run("suggest", "a.xlsx", *stated, "--json"))
    second = run("suggest", "a-next.xlsx", "--json")
    assert len(second.json["pending"]) == 2 and not set(first) & set(recipes(second))
    assert len({heat for heat, _ in recipes(second)}) == 1 and all(heat <= 2 * resin for heat, resin in recipes(second))
    before, after = openpyxl.load_workbook("a.xlsx"), openpyxl.load_workbook("a-next2.xlsx")
    assert list(after["runs"].values)[:11] == list(before["runs"].values)[:11]
    assert after["runs"]["E5"].data_type == "s" and after["runs"]["D4"].comment.text == "check"
    assert len({ZipFile(path).read("xl/charts/chart1.xml") for path in ("a.xlsx", "a-next2.xlsx")}) == 1
    assert set(under) <= {cell for row in after["runs"].values for cell in row}
    assert openpyxl.load_workbook("a-next2.xlsx", data_only=True)["Space"]["A1"].value == 8.8
    numbers = [tuple(cell for cell in row if cell is not None) for row in after[title].values]
    assert [row for row in numbers if row in first + recipes(second)] == first + recipes(second)
    assert len(after.sheetnames) == 5 + (title == "Data")


def test_edits_to_the_campaign_and_the_space_count_and_notes_beside_them_stay(run):
    write_columns("a.csv", heat=HEAT, resin=RESIN, oil=[0, 5, 0, 3, 2, 8, 1, 4], y=np.add(HEAT, RESIN))
    assert run("suggest", "a.csv", "--maximize", "y", "--lang", "ja").status == 0
    assert run("suggest", "a-next.xlsx", "--out", "b.xlsx").status == 0
    assert run("suggest", "a.csv", "--maximize", "y", "--out", "c.xlsx").status == 0
    book = openpyxl.load_workbook("c.xlsx")
    cells = settings(book)
    cells["maximize"].value, cells["minimize"].value, cells["experiments a round"].value = None, "y", 3
    cells["at most"].value = "1: resin | oil"
    book["Space"]["B2"] = 120
    for title in ("Space", "Campaign", "Suggestions"):
        book[title]["K2"] = "mine"
    book.save("c.xlsx")
    picks = recipes(run("suggest", "c.xlsx", "--json"))
    assert len(picks) == 3 and min(picks)[0] == 120 and all(oil == 0 for *_, oil in picks)
    book = openpyxl.load_workbook("c-next.xlsx")
    assert [book[title]["K2"].value for title in ("Space", "Campaign", "Suggestions")] == ["mine"] * 3
    assert settings(book)["at most"].value == "1: resin | oil" and "Suggestions 2" in book.sheetnames
    book["Campaign"]["A2"], book["Campaign"]["B2"] = "maximse", "y"
    book.save("c-next.xlsx")
    assert "Did you mean 'maximize'" in run("suggest", "c-next.xlsx").err


def test_candidates_and_roles_are_kept_from_a_start_with_no_data(run):
    write_columns("list.csv", machine=[1, 2, 3] * 4, dose=np.repeat([1, 2, 3, 4], 3))
    first = run(
        "suggest", "--candidates", "list.csv", "--category", "machine", "--target", "state=clear", "-n", 6, "--json"
    )
    book = openpyxl.load_workbook("experiments-next.xlsx")
    book["Data"]["D1"] = "humidity"
    for row in book["Data"].iter_rows(min_row=2):
        row[2].value, row[3].value = "clear" if row[1].value > 2 else "cloudy", 40 + row[0].row
    book.save("experiments-next.xlsx")
    second = run("suggest", "experiments-next.xlsx", "--json")
    assert sorted(recipes(first) + recipes(second)) == [(machine, dose) for machine in "123" for dose in (1, 2, 3, 4)]
    assert recipes(second)[0][1] > 2


def test_lines_around_a_text_table_come_through(run, folder):
    (folder / "a.csv").write_text("担当: 第2研究室\n\nx,y\n1,2\n2,4\n3,5\n8,4\n", encoding="cp932")
    assert run("suggest", "a.csv", "--maximize", "y").status == 0
    assert openpyxl.load_workbook("a-next.xlsx")["Original"]["A1"].value == "担当: 第2研究室"
    assert run("suggest", "a-next.xlsx", "--json").json["pending"] == [6]


def test_the_next_round_reads_the_same_one_of_two_like_sheets(run):
    with xlsxwriter.Workbook("a.xlsx") as book:
        for title in ("実験（旧）", "実験（新）"):
            sheet = book.add_worksheet(title)
            for number, row in enumerate([("heat", "y"), *zip(HEAT, RESIN, strict=True)]):
                sheet.write_row(number, 0, row)
    assert run("suggest", "a.xlsx", "--sheet", 2, "--maximize", "y").status == 0
    book = openpyxl.load_workbook("a-next.xlsx")
    book["Suggestions"]["A5"] = "mine"
    book.save("a-next.xlsx")
    assert run("suggest", "a-next.xlsx", "--json").json["pending"] == [10]
    assert openpyxl.load_workbook("a-next2.xlsx")["Suggestions"]["A5"].value == "mine"


@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_result_far_from_what_the_last_round_expected_is_named(run, rng, language):
    heat, time = rng.integers(30, 100, (2, 14)).astype(float)

    def truth(heat, time):
        return 80 - (heat - 70) ** 2 / 60 - (time - 50) ** 2 / 90

    write_columns("runs.csv", heat=heat, time=time, y=truth(heat, time) + rng.normal(0, 0.3, 14))
    assert run("suggest", "runs.csv", "--maximize", "y", "-n", 2, "--lang", language).status == 0
    book = openpyxl.load_workbook("runs-next.xlsx")
    for (heat, time, result), slip in zip(book.active["A16:C17"], (1, 0.1), strict=True):
        result.value = slip * truth(heat.value, time.value)
    book.save("runs-next.xlsx")
    notes = [note for note in run("suggest", "runs-next.xlsx", "--json").json["notes"] if "last round expected" in note]
    assert len(notes) == 1 and "row 17" in notes[0]
