"""Files as people and instruments really write them."""

import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlwt
from numpy.testing import assert_allclose, assert_array_equal

from kernelfit import InputError, read_table
from kernelfit.tables import strays

X, Y = [0.25, 1.5, 3.0, 4.75, 6.5], [-12.5, 1234.5, 7.0, 0.125, 88.0]


def lines(form="{},{}", change=str):
    return "".join(form.format(change(x), change(y)) + "\n" for x, y in zip(X, Y, strict=True))


def comma(number):
    return str(number).replace(".", ",")


def assert_reads(table, names=("x", "y")):
    assert [*table.inputs, *table.targets] == list(names)
    assert_allclose([*table.inputs.values(), *table.targets.values()], [X, Y], rtol=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + lines(),
        "x,y\r" + lines().replace("\n", "\r"),
        "x;y\n" + lines("{};{}", comma),
        "x y\n" + lines("{} {}", comma),
        "# x y\n" + lines("   {}    {}"),
        "x\ty\t\n" + lines("{}\t{}\t", comma),
        "sep=|\nx|y\n" + lines("{}|{}"),
        '"x","y"\n' + lines('"{}","{}"', comma),
        "x,y\n" + lines('"{}","{}"', "{:,}".format),
        "x;y\n" + lines("{};{}", lambda number: f"{number:,}".replace(",", " ").replace(".", ",")),
        "x;y\n" + lines("{};{}", lambda number: f"{number:,}".translate({44: 46, 46: 44})),
        "x,y\n" + lines().translate({ord("-"): "−"} | {48 + digit: 0xFF10 + digit for digit in range(10)}),
        'Run 12, 5" wafer\nOperator:,Sato\nTemperature,25\n\nx,y\n' + lines() + "\nEnd of data\nPoints,5\n",
        "#MASS /mg:8.91\n#RANGE:30/5.0(K/min)/700\n\n##x;y\n" + lines(" {};  {}"),
        "x,y\nADS\n" + lines("{},{}\n") + "DES\n",
        "x,y\n" + lines().replace("3.0,", "x,y\n3.0,"),
        "x,y\n" + lines() + "Total,1317.125\n",
        "x,y\n" + lines() + f"{sum(X)},{sum(Y)}\n",
        "No.,x,y\n" + "".join(f"{i},{x},{y}\n" for i, (x, y) in enumerate(zip(X, Y, strict=True))) + "平均,3.2,263\n",
        "name,x,y\n" + "".join(f"s{x},{x},{y}\n" for x, y in zip(X, Y, strict=True)) + "Mean,3,263\nSD,2,500\n",
        "x,y\n" + "".join(f"s{x},{x},{y}\n" for x, y in zip(X, Y, strict=True)),
        "x,y,remark\n" + lines("{},{},").replace("7.0,", "7.0,average of two"),
    ],
)
def test_text_reads_as_the_clean_file_does(read, text):
    assert_reads(read(text))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *((each, ("温度 (℃)", "引張強度")) for each in ("utf-8", "utf-8-sig", "utf-16", "cp932", "euc_jp")),
        ("cp1252", ("Température (°C)", "Größe (µm)")),
    ],
)
def test_encodings(read, encoding, names):
    assert_reads(read(",".join(names) + "\n" + lines(), encoding), names)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ("column A", "column B")),
        ("TITLE,\nXUNITS,NM\nYUNITS,ABS\nFIRSTX,0.25\nMAXY,1234.5\nXYDATA\n", ("NM", "ABS")),
        ("Temp,Mass\n°C,mg\n", ("Temp (°C)", "Mass (mg)")),
        ("Report\nTemp,Ratio\n[K],-\n", ("Temp (K)", "Ratio")),
        ("I,I\n", ("I [A]", "I [B]")),
        ("time,25\n", ("time", "25")),
        ("Date,2024-05-01\nx,NA\n", ("x", "NA")),
    ],
)
def test_headers(read, header, names):
    assert_reads(read(header + lines()), names)


@pytest.mark.parametrize(
    "cell", ["#N/A", "未測定", "n.d.", "<LOD", "", "broke", "1_0", "10²", "inf", "1e999", "12:30", "5 kg"]
)
@pytest.mark.parametrize("row", [0, 2, 5])
@pytest.mark.parametrize("column", [0, 1])
def test_a_bad_cell_costs_its_row_and_is_listed(read, cell, row, column):
    rows = [[x, y] for x, y in zip(X, Y, strict=True)]
    rows.insert(row, [cell, 9] if column == 0 else [9, cell])
    for content in ([["x", "y"], *rows], "x,y\n" + "".join(f"{x},{y}\n" for x, y in rows)):
        assert_reads(table := read(content))
        assert [(skip.row, skip.cell) for skip in table.skipped] == [(row + 2, f"{'AB'[column]}{row + 2}")]


def test_a_mostly_unmeasured_column_stays_numeric_and_none_is_a_category(read):
    table = read("catalyst,x,y\n" + "none,1,n.d.\nNa,2,not done\n" * 4 + "none,3,0.5\nNa,4,0.7\nPd,5,0.9\n", y="y")
    assert table.inputs["catalyst"].tolist() == ["none", "Na", "Pd"]
    assert table.y.to_list() == [0.5, 0.7, 0.9] and len(table.skipped) == 8


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12%", "5.5 %", "100%"], [0.12, 0.055, 1]),
        (["12%", "15", "20"], [12, 15, 20]),
        (["1.5 mm", "2mm", "3 mm"], [1.5, 2, 3]),
        (["1.5×10⁻³", "2.0D+02", "3x10^2"], [0.0015, 200, 300]),
        (["▲1.5", "(2)", "3-"], [-1.5, -2, -3]),
        (["1,234", "12,345,678", "5"], [1234, 12345678, 5]),
        (["1,234", "0,5", "5"], [1.234, 0.5, 5]),
        (["1.234", "2.345", "5"], [1.234, 2.345, 5]),
    ],
)
def test_numbers_as_people_type_them(read, cells, expected):
    assert_allclose(read("x\ty\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells))).y, expected)


@pytest.mark.parametrize(
    ("form", "hour"),
    [
        *(
            (form, 0)
            for form in (
                "%Y-%m-%d",
                "%Y/%m/%d",
                "%d.%m.%Y",
                "%d/%m/%Y",
                "%m/%d/%Y",
                "%d-%b-%y",
                "%B %d, %Y",
                "%Y年%m月%d日",
                "令和6年%m月%d日",
                "R6.%m.%d",
            )
        ),
        *(
            (form, 15)
            for form in ("%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT18:00:00+03:00", "%Y年%m月%d日 %H時%M分")
        ),
    ],
)
def test_dates(read, form, hour):
    days = [dt.datetime(2024, 3, day, hour) for day in (4, 11, 25)]
    assert read("day\ty\n" + "".join(f"{day.strftime(form)}\t1\n" for day in days)).inputs["day"].tolist() == days


@pytest.mark.parametrize(
    ("text", "option", "setting", "first"),
    [
        ('x,y\n"1,234",1\n"2,345",2\n', "decimal='.'", {"decimal": "."}, 1234),
        ("x;y\n1,234;1\n2,345;2\n", "decimal='.'", {"decimal": ","}, 1.234),
        ("x;y\n1.234;1\n2.345;2\n", "decimal='.'", {"decimal": ","}, 1234),
        (
            "x,y\n03/04/2024,1\n05/04/2024,2\n",
            "date_order='dmy' or mdy",
            {"date_order": "dmy"},
            dt.datetime(2024, 4, 3),
        ),
        (
            "x,y\n" + lines() + "\nt,v\n" + lines(),
            "A1:B6 and A8:B13. Pick one with range='A1:B6'",
            {"range": "A8:B13"},
            0.25,
        ),
        ("x~y\n1~2\n3~4\n", "delimiter=", {"delimiter": "~"}, 1),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(read, text, option, setting, first):
    with pytest.raises(InputError, match=option):
        read(text)
    assert next(iter(read(text, **setting).inputs.values())).tolist()[0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows of data"),
        ("x,y\n" + lines(change=comma), "more fields than"),
        ("x,y\n1 mm,1\n2 cm,2\n3 m,3\n4 cm,4\n5 mm,5\n", "mixes units"),
        ("a,b,c d\n1,2,3\n4,5,7\n", r"(?s)y='c d'.*1: a"),
        (bytes(range(256)) * 9, "binary"),
        (b"PK\x03\x04" + bytes(99), "damaged"),
        (b"PAR1" + bytes(99), "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "password"),
    ],
)
def test_what_cannot_be_read_says_why(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_workbook_with_a_cover_merged_headings_and_a_far_stray_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([1, 2])
    book.active.sheet_state = "hidden"
    book.create_sheet("cover").append(["Sample", 12])
    sheet = book.create_sheet("測定")
    rows = [["Report"], [], ["Lot", "Mass", None], [None, "before", "after"], [None, "g", "g"]]
    for number, row in enumerate(
        [*rows, *([lot, x, str(y)] for lot, x, y in zip("a b  ", X, Y, strict=True))], start=2
    ):
        for column, value in enumerate(row, start=3):
            sheet.cell(number, column, value)
    for cells in ("D4:E4", "C7:C8", "C9:C11"):
        sheet.merge_cells(cells)
    sheet["XFD1048576"] = "stray"
    book.save(tmp_path / "a.xlsx")
    assert_reads(read_table(tmp_path / "a.xlsx", x=2, y="after"), ("Mass before (g)", "Mass after (g)"))
    table = read_table(tmp_path / "a.xlsx", y=5, sheet="測定")
    assert table.X["Lot"].to_list() == list("aabbb") and table.rows.tolist() == [7, 8, 9, 10, 11]
    assert "XFD1048576" in str(table.notes)


def test_workbook_dates_and_times(read):
    table = read([["day", "clock", "y"], *([dt.date(2024, 1, i), dt.time(i, 30), i] for i in (1, 2, 5))], y="y")
    assert table.X.row(2) == (dt.datetime(2024, 1, 5), dt.timedelta(hours=5.5))


def write_ods(content):
    def cell(value):
        typed = (
            'office:value-type="string"'
            if isinstance(value, str)
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {typed}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{cell(x)}{cell(y)}</table:table-row>" for x, y in [("x", "y"), *zip(X, Y, strict=True)]
    )
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    table = f'<table:table table:name="data">{rows}</table:table>'
    body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")


def test_xls_ods_and_parquet(read):
    old = xlwt.Workbook()
    page = old.add_sheet("data")
    for number, values in enumerate([("x", "y"), *zip(X, Y, strict=True)]):
        for column, value in enumerate(values):
            page.write(number, column, value)
    for save in (old.save, write_ods, pl.DataFrame({"x": X, "y": Y}).write_parquet):
        save(content := io.BytesIO())
        assert_reads(read(content.getvalue()))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(strays, "MOST_UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(20_000))
    with pytest.raises(InputError, match="unpacked size in bytes is 20,000"):
        read(content.getvalue())


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize("dirty", [False, True])
def test_a_large_file_reads_as_a_small_one_does(read, rng, delimiter, mark, dirty):
    days, y = np.datetime64("2020-01-01T00:00:00") + np.arange(40_000), rng.normal(size=40_000).round(3)
    rows = [
        f"{day}{delimiter}{'ab'[i % 2]}{delimiter}{str(value).replace('.', mark)}"
        for i, (day, value) in enumerate(zip(days, y, strict=True))
    ]
    if dirty:
        rows[30_000:30_000] = ["", "pause", f"{days[0]}{delimiter}a{delimiter}n.d."]
    table = read("\n".join(["Log", delimiter.join(["day", "lot", "y"]), *rows]), y="y")
    assert_array_equal(table.inputs["day"], days)
    assert_array_equal(table.y, y)
    assert [skip.row for skip in table.skipped] == [30_004, 30_005] * dirty
    assert table.rows[-1] == 40_002 + 3 * dirty


def test_random_tables_survive_every_dress(read, rng):
    for _ in range(40):
        values = (rng.normal(size=(rng.integers(3, 12), rng.integers(2, 5))) * 10.0 ** rng.integers(-3, 6)).round(6)
        delimiter, mark = [(",", "."), (";", ","), ("\t", ","), (" ", "."), (" ", ","), ("|", ".")][rng.integers(6)]
        names = list("abcy")[-values.shape[1] :]
        rows = [names, *([f"{value:.6f}".replace(".", mark) for value in row] for row in values)]
        table = read("Title\n\n" * rng.integers(2) + "\r\n".join(map(delimiter.join, rows)), y="y")
        assert_allclose(np.column_stack([table.X, table.y]), values)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("a", ["1:1", "1:2", "1:5", "1:10", "1:20", "1:50"], ["1:1", "1:2", "1:5", "1:10", "1:20", "1:50"]),
        ("a", ["50:50", "70:30", "90:10"], ["50:50", "70:30", "90:10"]),
        ("duration", ["0:30", "1:00", "2:00"], [dt.timedelta(hours=h) for h in (0.5, 1, 2)]),
        ("time (mm:ss)", ["00:30", "01:00", "02:00"], [dt.timedelta(minutes=m) for m in (0.5, 1, 2)]),
        ("clock", ["22:00", "23:00", "00:00", "01:00"], [dt.timedelta(hours=h) for h in (22, 23, 24, 25)]),
        ("a", ["1.2±0.1", "2.2 ± 0.1", "3.0+/-0.2"], [1.2, 2.2, 3.0]),
    ],
)
def test_ratios_times_and_stated_errors_are_told_apart(read, name, cells, expected):
    table = read(f"{name},y\n" + "".join(f"{cell},{i * i}\n" for i, cell in enumerate(cells)))
    assert table.inputs[name].tolist() == expected


def test_several_bad_rows_under_the_header_are_all_listed(read):
    assert_reads(table := read("x,y\nblank,1\nblank,2\nspoilt,3\n" + lines()))
    assert [skip.row for skip in table.skipped] == [2, 3, 4]


def test_stacked_tables_with_one_header_are_joined_only_by_a_range(read):
    text = "x,y\n" + lines() + "\nSample B\nx,y\n" + lines()
    with pytest.raises(InputError, match="several tables"):
        read(text)
    assert len(read(text, range="A1:B14")) == 10
