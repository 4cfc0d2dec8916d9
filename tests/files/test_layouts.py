"""Layouts that instruments write: each is read rightly, or refused with its cause. All the files are made up."""

import csv
import datetime as dt
import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kernelfit import InputError, read_table

LAYOUTS = Path(__file__).with_name("layouts")
with (LAYOUTS / "expected.tsv").open(encoding="utf-8") as listing:
    EXPECTED = list(csv.DictReader(listing, delimiter="\t", quoting=csv.QUOTE_NONE))
REFUSED = {
    "jcamp_three_blocks.jdx": "several tables",
    "one_cell_titles.csv": "several tables",
    "plate_blocks.txt": "plate layout",
}


def columns(table):
    return [values.tolist() for values in (*table.inputs.values(), *table.targets.values())]


def trace(x, y, form="{},{}"):
    return "".join(form.format(*pair) + "\n" for pair in zip(x, y, strict=True))


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_each_file_reads_as_listed(run, case):
    command = ["inspect", LAYOUTS / case["file"], *shlex.split(case["options"]), "--json"]
    if cause := REFUSED.get(case["file"]):
        refusal = run(*command)
        assert refusal.status == 2 and cause in refusal.err
        if not (offered := re.search(r"--range ([A-Z\d:]+)", refusal.err)):
            return
        command += ["--range", offered[1]]
    found = run(*command).json
    ranges = [
        "..".join(str(column[end]).removesuffix(".0") for end in ("min", "max"))
        for column in (found["inputs"][0], found["target"])
    ]
    assert [str(found["rows"]), *ranges] == [case["rows"], case["x range"], case["y range"]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Lamp On: Yes\nOwner: nobody\n>>> Begin Data <<<\n{tab}", ["column A", "column B"]),
        ("Owner\tnobody\n>>> Begin Data <<<\n{tab}", ["column A", "column B"]),
        ("Owner:\tnobody\n{tab}", ["column A", "column B"]),
        ("Measured on the old bench\n{space}", ["column A", "column B"]),
        ("Column 1\tt\nColumn 2\tmass\nStart\n{tab}", ["t", "mass"]),
        ("Values:   t   mass\n{space}", ["t", "mass"]),
        ("   Rel. P    Volume @ STP\n\n     Torr          cc\n\n{wide}", ["Rel. P (Torr)", "Volume @ STP (cc)"]),
        ("run.csv,blank,someone,today\nnm,A\n{comma}", ["nm", "A"]),
    ],
)
def test_metadata_names_no_column(read, text, names):
    x, y = [1, 2, 3, 4], [7.5, 6.5, 9.5, 8.5]
    forms = {"tab": "{}\t{}", "space": "{} {}", "comma": "{},{}", "wide": "{:9}{:14}"}
    table = read(text.format(**{name: trace(x, y, form) for name, form in forms.items()}))
    assert [*table.inputs, *table.targets] == names and columns(table) == [x, y]


@pytest.mark.parametrize("separator", [", ", " , ", ",\t", "; ", " ", "\t"])
@pytest.mark.parametrize("header", [True, False])
def test_separators_with_exponents_among_many_settings(read, rng, separator, header):
    values = rng.uniform(-9, 9, (8, 3)).round(3) * 10.0 ** rng.integers(-4, 5, (8, 3))
    lines = [*["a,b,y"] * header, *(",".join(f"{value:.3e}" for value in row) for row in values)]
    settings = "".join(f"Option{k}={k}\n" for k in range(700))
    table = read(settings + "\n".join(lines).replace(",", separator) + "\n" + settings, y=3)
    assert_allclose(np.transpose(columns(table)), values, rtol=1e-12)


def test_between_spaces_a_missing_value_shifts_nothing(read):
    aligned = read("   t     a     y\n 1.0  10.0  20.0\n 2.0        21.0\n 3.0  12.0  22.0\n 4.0  13.0\n", x="t", y="a")
    assert columns(aligned) == [[1, 3, 4], [10, 12, 13]]
    ragged = read("t a y\n1 10.25 20\n2 21\n300.5 12 22\n4 13 23\n", x="t", y="a")
    assert columns(ragged) == [[1, 300.5, 4], [10.25, 12, 13]] and [skip.row for skip in ragged.skipped] == [3]


@pytest.mark.parametrize("between", ["Sample B\n", "x,y\n", "\nSample B\nGain,2\n\n"])
def test_a_trace_that_starts_again_is_another_table_and_each_offered_range_gives_one(read, between):
    x, first, second = [1, 2, 3, 4], [5, 9, 6, 8], [15, 19, 16, 18]
    text = "x,y\n" + trace(x, first) + between + trace(x, second)
    with pytest.raises(InputError, match="several tables") as refusal:
        read(text)
    areas = re.search(r"such as (\S+) and (\S+)\.", str(refusal.value)).groups()
    assert [columns(read(text, range=area)) for area in areas] == [[x, first], [x, second]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,5\n2,9\n3,6\nHeating\n4,1\n5,2\n6,3\n",
        "x,y\n1,5\n2,9\n3,6\nDES\n3,1\n2,2\n1,3\n",
        "x,y\n1,5\n2,9\n3,6\n\n1,1\n2,2\n3,3\n",
        "x,lot,y\n1,a,5\n2,a,9\n3,a,6\nx,lot,y\n1,b,1\n2,b,2\n3,b,3\n",
        "x,y\n0,5\n10,9\n20,6\n30,1\n40,2\n-10,3\n",
        "x,y\n1,5\n2,9\n3,6\n4,1\n5,2\n0,0\n",
        "time,y\n0,5\n10,9\n20,6\n30,8\n40,7\n-30,4\n",
        "x,y\n10,5\n20,9\n60,6\nextra points\n15,1\n25,2\n35,3\n",
        "Start,400\nEnd,411\nStep,1\n400,5\n401,9\n402,6\n403,1\n404,2\n405,3\n",
        "x y pH\n1 50 7.1\n2 90\n3 60 6.8\n4 10 7.4\n5 20\n6 30 7.0\n",
        "Sample A\n1,5\n2,9\nSample B\n1,6\n2,1\nSample C\n1,2\n2,3\n",
    ],
)
def test_one_table_stays_whole(read, text):
    assert len(read(text, x=1, y=3 if "lot" in text else 2)) == 6


@pytest.mark.parametrize(
    ("header", "marker", "row"),
    [("Time (s),y", "-1,900", 8), ("時間,y", "-2,-70", 4), ("x,y", "-999,-999", 5), ("x,y", "9999,9999", 3)],
)
def test_marker_rows_are_listed_and_not_read(read, header, marker, row):
    lines = [header, *(f"{k / 2},{k * k}" for k in range(1, 7))]
    lines.insert(row - 1, marker)
    table = read("\n".join(lines))
    assert table.y.to_list() == [1, 4, 9, 16, 25, 36] and [skip.row for skip in table.skipped] == [row]


def packed(values, style):
    """One line's values, by the tables of the JCAMP-DX standard."""

    def letter(value, positive, negative):
        digits = str(abs(value))
        return (positive[int(digits[0])] if value >= 0 else negative[int(digits[0]) - 1]) + digits[1:]

    if style == "PAC":
        return "".join(f"{value:+}" for value in values)
    tokens = [letter(value, "@ABCDEFGHI", "abcdefghi") for value in values]
    if "DIF" in style:
        tokens[1:] = [letter(step, "%JKLMNOPQR", "jklmnopqr") for step in np.diff(values)]
    if "DUP" in style:
        return re.sub(
            r"(\D\d*,)\1+", lambda run: run[1] + " STUVWXYZs"[len(run[0]) // len(run[1])], ",".join(tokens) + ","
        ).replace(",", "")
    return "".join(tokens)


def spectrum(lines, count):
    labels = f"TITLE=made up\n##JCAMP-DX=4.24\n##YFACTOR=0.5\n##FIRSTX=100\n##LASTX=41\n##NPOINTS={count}"
    return f"##{labels}\n##XYDATA=(X++(Y..Y))\n" + "\n".join(lines) + "\n##END=\n"


@pytest.mark.parametrize("style", ["PAC", "SQZ", "SQZDUP", "DIF", "DIFDUP"])
def test_every_packing_of_jcamp(read, rng, style):
    y = np.repeat(rng.integers(-600, 600, 20), 3)
    overlap = "DIF" in style
    lines = [f"{100 - k} {packed(y[k : k + 8 + overlap].tolist(), style)}" for k in range(0, 60, 8)]
    assert_array_equal(columns(read(spectrum(lines, 60))), [np.arange(100, 40, -1), y / 2])
    for damaged in (spectrum(lines[:-1], 60), spectrum(lines[:2] + lines[3:], 60), spectrum(lines, 59)):
        with pytest.raises(InputError, match="JCAMP-DX data from line 7 does not agree"):
            read(damaged)


def test_jcamp_pairs_are_unwrapped_and_scaled(read):
    text = "##TITLE=a\n##XFACTOR=10\n##NPOINTS=4\n##PEAK TABLE=(XY..XY)\n1,5 2,6; 3,7\n4,8 $$ last\n##END=\n"
    assert columns(read(text)) == [[10, 20, 30, 40], [5, 6, 7, 8]]


@pytest.mark.parametrize(
    ("settings", "width"),
    [
        ("*START = 10\n*STOP = 15.5\n*STEP = 0.5\n", 5),
        ("_STEPSIZE=0.5\n_START=10\n_STEPCOUNT=12\n_COUNTS\n", 4),
        ("Start angle,10\nEnd angle,15.5\nNo. of points,12\n", 1),
        ("10.0 0.5 15.5\n", 8),
        ("10.0 0.5 15.5 ZnO\n", 5),
        ("_STEPSIZE=0.5\n_START=10\n_COUNTS\n", 5),
        ("AngleRange, 10.0, 15.5,/\nStepSize, 0.5,/\nRawScan\n", 4),
    ],
)
def test_counts_get_their_x_from_the_settings(read, settings, width):
    counts = [str(100 + k * k) for k in range(12)]
    table = read(settings + "".join(" ".join(counts[k : k + width]) + "\n" for k in range(0, 12, width)))
    assert columns(table) == [[10 + k / 2 for k in range(12)], [100 + k * k for k in range(12)]]


@pytest.mark.parametrize("settings", ["*COUNT = 12\n", "*START = 10\n*STOP = 60\n*STEP = 0.5\n"])
def test_wrapped_counts_with_no_x_or_cut_short_are_refused(read, settings):
    with pytest.raises(InputError, match="counts with no x column"):
        read(settings + "1, 2, 3, 4\n5, 6, 7, 8\n9, 8, 7, 6\n", x=1, y=2)


def test_a_file_with_fewer_rows_than_it_states_says_so(read):
    assert "states 9 points" in str(read("NPOINTS,9\nXYDATA\n1,5\n2,6\n3,7\n").notes)


def test_the_sheet_that_has_the_columns_is_read_and_a_miss_names_the_others(tmp_path):
    book = openpyxl.Workbook()
    for sheet, header in ((book.active, ["a", "b"]), (book.create_sheet("Ramp"), ["T", "mass"])):
        for row in (header, [1, 2], [3, 4], [5, 7]):
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert [read_table(path, y=y).sheet.grid.sheet for y in (None, "mass")] == ["Sheet", "Ramp"]
    with pytest.raises(InputError, match=r"For another \(Ramp\), give `sheet=`"):
        read_table(path, y="weight")


def test_tables_side_by_side_are_one_only_under_one_row_of_names(read):
    together = [["x", "a", None, "y"], *([k, 2 * k, None, 3 * k] for k in (5, 1, 4, 2))]
    assert list(read(together, y="y").inputs) == ["x", "a"]
    assert list(read([together[0], ["min", "K"], *together[1:]], y="y").inputs) == ["x (min)", "a (K)"]
    apart = [["x", "y"], [0, 1, None, "t", "v"], *([k, 2 * k, None, 3 * k, 4 * k] for k in (5, 1, 4, 2))]
    with pytest.raises(InputError, match="A1:B6 and D2:E6"):
        read(apart)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["water"] * 5 + ["WATER", "water ", "water.", "oil"], ["oil", "water"]),
        (["WATER", "water ", "water."] * 4 + ["oil"], ["oil", "water"]),
        (["Co", "CO"] * 4, ["CO", "Co"]),
        (["Co"] * 9 + ["CO"], ["CO", "Co"]),
        (["AABB", "aabb"] * 4, ["AABB", "aabb"]),
        (["Aa"] * 8 + ["aa"], ["Aa", "aa"]),
        (["RrYy"] * 12 + ["rryy"], ["RrYy", "rryy"]),
        (["n-butyl"] * 12 + ["N-butyl"], ["N-butyl", "n-butyl"]),
        (["A", "a", "B", "b"] * 2, ["A", "B", "a", "b"]),
        (["c1ccccc1"] * 9 + ["C1CCCCC1"], ["C1CCCCC1", "c1ccccc1"]),
    ],
)
def test_spellings_of_a_category(read, cells, levels):
    table = read([["g", "y"], *([cell, k] for k, cell in enumerate(cells))], x="g", y="y")
    assert np.unique(table.inputs["g"]).tolist() == levels
    assert ("count as one category" if "water" in levels else "different categories") in str(table.notes)


@pytest.mark.parametrize(
    ("encoding", "said"), [("cp932", "Shift-JIS"), ("euc_jp", "EUC-JP"), ("utf-8", None), ("utf-16", None)]
)
def test_a_guessed_encoding_is_named(read, encoding, said):
    notes = read("温度,引張強度\n1,2\n3,4\n", encoding).notes
    assert [said in str(note) for note in notes] == [True] * bool(said)


def test_a_backslash_is_yen(read):
    table = read('量,価格\n1,"\\1,037"\n2,"-\\2,100"\n3,"\\950"\n', "cp932")
    assert table.y.to_list() == [1037, -2100, 950]


@pytest.mark.parametrize("year", [1950, 1960, 1999, 2000, 2049])
def test_two_digits_are_one_year_in_every_form(read, year):
    for form in ("4-Mar-{:02}", "4/3/{:02}", "4 Mar {:02}"):
        table = read(f"day,y\n{form.format(year % 100)},1\n", date_order="dmy")
        assert table.inputs["day"].tolist() == [dt.datetime(year, 3, 4)]


def test_dotted_dates_are_day_first_unless_only_the_month_first_keeps_a_log_even(read):
    def log(form, step):
        moments = [dt.datetime(2022, 3, 6) + k * step for k in range(12)]
        return moments, "when,y\n" + "".join(f"{moment:{form}},1\n" for moment in moments)

    moments, text = log("%d.%m.%Y %H:%M", dt.timedelta(hours=4))
    assert read(text).inputs["when"].tolist() == moments
    moments, text = log("%m.%d.%Y %H:%M", dt.timedelta(hours=4))
    with pytest.raises(InputError, match="date_order"):
        read(text)
    assert read(text, date_order="mdy").inputs["when"].tolist() == moments


def test_tabs_win_over_spaces_that_would_cut_the_names(read):
    lines = trace(range(40), range(100, 140), "{0}.5\t{1}\t{0}")
    table = read("Start time\t0\nUnits used\tmV\nX Value\tCh 0\tCh 1\tComment\n" + lines, x="X Value", y="Ch 0")
    assert table.y.to_list() == list(range(100, 140))


@pytest.mark.parametrize("separator", ["\t", " "])
def test_r_writes_no_name_over_its_row_numbers(read, separator):
    table = read('"dose" "y"\n"1" 10 5\n"2" 20 7\n"3" 40 8\n'.replace(" ", separator), x="dose", y="y")
    assert columns(table) == [[10, 20, 40], [5, 7, 8]]


def test_a_second_run_may_start_with_zeros_and_a_numbered_table_may_end_with_them(read):
    runs = "0,0,0,0\n1,2,3,4\n2,3,4,5\n4,5,6,7\n8,6,7,9\n"
    assert len(read("time,a,b,y\n" + 2 * runs, y="y")) == 10
    assert len(read("No.,p,y\n" + trace(range(1, 7), range(9, 3, -1), "{0},{1},{1}.5") + "0,0,0\n", y="y")) == 6


@pytest.mark.parametrize(
    ("row", "kept"),
    [
        ("Pd 集計,10,22", 0),
        ("合　計,10,22", 0),
        ("Mean ± SD,2.5,5.5", 0),
        ("Average A,2.5,5.5", 0),
        ("Total RNA,7,1", 1),
    ],
)
def test_a_summary_is_told_from_a_sample(read, row, kept):
    rows = "a,1,4\nb,2,7\nc,3,5\nd,4,6\n"
    assert len(read(f"name,x,y\n{rows}{row}\n{rows}", x="x", y="y")) == 8 + kept


def test_groups_that_end_in_summaries_are_one_table_and_coefficients_below_are_not_data(read):
    group = trace([20, 30, 40, 50, 60], [11, 14, 12, 15, 13]) + "平均,13\nSD,1.6\n\n"
    assert len(read("x,y\n" + 2 * group)) == 10
    table = read("x,y\n" + trace([20, 30, 40, 50, 60], [11, 14, 12, 15, 13]) + "\nCoefficients\n0.52,1.3\n")
    assert len(table) == 5 and "A9:B9" in str(table.notes)


def test_the_range_that_is_offered_for_joining_joins(read):
    text = "x,y\n" + "".join(f"Sample {name}\n" + trace([1, 2, 3], [5, 9, 6]) for name in "ABC")
    with pytest.raises(InputError, match="the range A1:B13 joins them"):
        read(text)
    assert len(read(text, range="A1:B13")) == 9


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Conditions,,,y\nt,a,,\n1,5,,2\n2,6,,4\n", ["Conditions t", "a", "y"]),
        ("date time y\n2024-03-01 10:00 5\n2024-03-02 10:00 6\n", ["date time", "y"]),
        ("T,y\nRT,n.d.\n1,5\n2,6\n", ["T", "y"]),
        (",1 mM,2 mM\n0,1,5\n1,2,6\n", ["column A", "1 mM", "2 mM"]),
    ],
)
def test_a_header_is_told_from_the_first_row(read, text, names):
    assert [field.name for field in read(text, y=len(names)).sheet.fields] == names


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(100)", "(111)"] * 2, None),
        (["1:10", "1:50"] * 2, None),
        (["10⁻⁵", "10⁻⁴"] * 2, None),
        (["+ 1.5", "- 2.0"], [1.5, -2]),
    ],
)
def test_labels_that_look_like_numbers_and_the_reverse(read, cells, expected):
    assert read("a,y\n" + trace(cells, range(len(cells)))).inputs["a"].tolist() == (expected or cells)


def test_a_header_longer_than_the_file_leaves_no_rows(read):
    with pytest.raises(InputError, match="no rows of data"):
        read("1,2\n3,4\n", header=3)
