"""Whole campaigns on the page: download, fill in, and open again."""

import itertools

import numpy as np
import openpyxl
import pandas as pd
from playwright.sync_api import expect
from support import write_columns


def filled_in(path, result):
    """The new rows of a downloaded workbook, whose results are then typed in."""
    book, new = openpyxl.load_workbook(path), []
    for *inputs, last in book.worksheets[0].iter_rows(min_row=2):
        if last.value is None:
            new.append([cell.value for cell in inputs])
            last.value = result(*new[-1])
    book.save(path)
    return new


def next_round(user, name):
    user.press("Suggest experiments")
    expect(user.page.get_by_role("button", name=name)).to_be_visible()
    expect(user[".stale .caution"]).to_have_count(0)
    return user.download(name)


def test_three_rounds_from_no_data_keep_the_goal_the_limit_and_the_constraint(visit):
    user = visit()
    user.go_to("Next experiments")
    user.type("Name of the result", "haze")
    user.choose("Wanted", "as small as possible")
    for row, stated in enumerate([("heat", 80, 140, 5), ("time", 10, 60, 10)]):
        for label, value in zip(("Name of the input", "low", "high", "step"), stated, strict=True):
            user.box(label, row).fill(str(value))
    user.page.get_by_label("Constraints").fill("heat + time <= 180")
    user.type("How many", 5)
    runs = []
    for name in ("experiments-next.xlsx", "experiments-next2.xlsx", "experiments-next3.xlsx"):
        path = next_round(user, name)
        # The best lies beyond the limit, so only a limit that is remembered holds the search back.
        runs += filled_in(path, lambda heat, time: 300 - heat - time / 2)
        # Each round starts in a new browser, and so has only the workbook to go by.
        user = visit()
        user.drop(path)
        user.sees("were read back", ".notice")
        user.go_to("Next experiments")
        expect(user.box("high")).to_have_value("140")
        expect(user.menu("Wanted")).to_contain_text("as small as possible")
    heat, time = np.array(runs).T
    assert len(set(map(tuple, runs))) == 15 and heat.max() == 140 and (heat + time).max() == 180
    assert openpyxl.load_workbook(path).sheetnames == ["Data", "Suggestions", "Space", "Campaign"]

    # What is changed in the form counts over what the workbook says.
    user.page.get_by_label("Constraints").fill("")
    user.box("high").fill("160")
    heat, time = np.array(filled_in(next_round(user, "experiments-next4.xlsx"), lambda *_: 0)).T
    assert heat.max() > 140 and (heat + time).max() > 180
    path = user.folder / "experiments-next4.xlsx"
    assert "Space 2" not in openpyxl.load_workbook(path).sheetnames

    # An edit that no workbook has is not lost to opening one.
    user.box("high").fill("150")
    user.open(path)
    expect(user.box("high")).to_have_value("160")
    user.press("Bring my edits back")
    expect(user.box("high")).to_have_value("150")


def test_candidates_with_a_further_goal_give_what_the_command_gives(user, run, rng):
    a, b = rng.uniform(0, 10, (2, 20)).round(1)
    user.open(write_columns("runs.csv", strength=a + b, viscosity=30 * a, a=a, b=b))
    pd.DataFrame(itertools.product(range(11), range(11)), columns=["b", "a"]).to_csv("list.csv", index=False)
    user.sees("Read 20 rows")
    user.go_to("Next experiments")
    # The last column was only guessed to be the result, and must come back as an input.
    user.choose("Result", "strength")
    user.sees("Now an input, and no longer the target: b", ".notice")
    user.press("Add a goal")
    user.choose("Result", "viscosity", 1)
    user.choose("Wanted", "under", 1)
    user.type("Value", 150)
    expect(user[".range"]).to_have_count(2)
    user.open("list.csv", "Choose from a file of candidates")
    user.sees("list.csv", ".candidates")
    path = next_round(user, "runs-next.xlsx")
    said = [
        "--maximize",
        "strength",
        "--limit",
        "viscosity<150",
        "--candidates",
        "list.csv",
        "-n",
        3,
        "--out",
        "c.xlsx",
    ]
    expected = [each["inputs"] for each in run("suggest", "runs.csv", *said, "--json").json["suggestions"]]
    assert pd.read_excel(path)[["a", "b"]][20:].to_dict("records") == expected and all(
        each["a"] <= 5 for each in expected
    )
    user.open(path)
    user.sees("runs-next.xlsx [Candidates]", ".candidates")
    expect(user.box("Value")).to_have_value("150")
    assert len(pd.read_excel(next_round(user, "runs-next2.xlsx")).drop_duplicates(["a", "b"])) == 26
