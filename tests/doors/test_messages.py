"""Every error comes from the catalogue, in both languages, worded for its door."""

import ast
import copy
import re
import string
import tomllib
from typing import get_args

import numpy as np
import pytest
import typer
from support import ROOT, write_columns

import kernelfit
from kernelfit import InputError, cli
from kernelfit.words import LANGUAGES, Door, Words, catalogue

SOURCE = ROOT / "src/kernelfit"
ERRORS = tomllib.loads((SOURCE / "words/errors.toml").read_text(encoding="utf-8"))
NODES = [
    (path.relative_to(SOURCE).as_posix(), node)
    for path in SOURCE.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
]
TAKE_KEYS = {"InputError", "NoRows", "SeveralTables", "TargetNeeded", "Declined", "Remark"}
X, Y = np.arange(6.0), np.arange(6.0) ** 2


def fields(template):
    found = [(name, spec) for _, name, spec, _ in string.Formatter().parse(template) if name]
    return {name for name, _ in found} | {name for _, spec in found for name in fields(spec)}


def values_of(key):
    entries = [entry for name, entry in catalogue().items() if key in (name, name.split(".")[0])]
    return {name for entry in entries for text in entry.values() for name in fields(text) if "." not in name}


class Anything:
    def __format__(self, spec):
        return "1"


def said(key, language, door):
    return Words(language, door)(key, **dict.fromkeys(values_of(key), Anything()))


def test_no_error_has_a_literal_message_and_each_gets_its_values():
    calls = [(path, node) for path, node in NODES if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)]
    keyed = [(path, call) for path, call in calls if call.func.id in TAKE_KEYS]
    assert len(keyed) > 150
    for path, call in keyed:
        first, where = call.args[0], f"{path}:{call.lineno}"
        if call.func.id == "Remark" and not isinstance(first, ast.Constant):
            continue
        if path == "tables/options.py" and isinstance(first, ast.Name):
            continue
        for key in [first.body, first.orelse] if isinstance(first, ast.IfExp) else [first]:
            assert isinstance(key, ast.Constant) and key.value in catalogue(), where
            given = {keyword.arg for keyword in call.keywords}
            assert None in given or given == values_of(key.value), where
    for path, call in calls:
        if call.func.id.endswith("Error") and call.func.id not in {*TAKE_KEYS, "AttributeError"}:
            assert not any(isinstance(each, ast.Constant | ast.JoinedStr) for each in call.args), path


def test_no_entry_is_unused():
    strings = {node.value for _, node in NODES if isinstance(node, ast.Constant)}
    assert not [key for key in ERRORS if key.split(".")[0] not in strings and not key.startswith(("os_", "values_"))]


def test_both_languages_have_the_same_values():
    for key, entry in catalogue().items():
        assert set(entry) == set(LANGUAGES), key
        assert fields(entry["en"]) - {"s"} == fields(entry["ja"]), key


def test_a_flag_is_named_only_on_the_command_line_and_exists():
    commands = typer.main.get_command(cli.app).commands.values()
    flags = {flag for command in commands for each in command.params for flag in each.opts} | {"--help"}
    elsewhere = {node.value for path, node in NODES if isinstance(node, ast.Constant) and not path.startswith("cli/")}
    # Only the commands reach these, though they are raised further down.
    elsewhere -= {"needs_dask", "scheduler_unreachable", "port_in_use", "no_goal", "plain_learns_nothing"}
    for key in (key for key in ERRORS if "." not in key):
        for language in LANGUAGES:
            named = {door: set(re.findall(r"--[a-z-]+", said(key, language, door))) for door in get_args(Door)}
            assert named["cli"] <= flags, key
            assert key not in elsewhere or not named["python"] | named["page"], key


def test_the_page_names_controls_and_never_a_flag_a_keyword_or_a_command():
    elsewhere = {node.value for path, node in NODES if isinstance(node, ast.Constant) and not path.startswith("cli/")}
    # The page writes no file to a path, opens no folder, and starts no cluster.
    unreachable = r"output_|disk_full|cannot_write|is_folder|model_as_data|port_in_use|needs_|scheduler_|bad_failed"
    for key in (key for key in catalogue() if key in elsewhere and not re.match(unreachable, key)):
        for language in LANGUAGES:
            assert not re.search(r"--[a-z]|`|=True|kernelfit (fit|ask|space)", said(key, language, "page")), key


def test_what_the_terminal_says_fits_cp932():
    for key in catalogue():
        if re.match("verdict|model_|caution|read_|skip_|shape_|scale_|tag_|next_|flag|wrote", key) or key in ERRORS:
            said(key.split(".")[0], "ja", "cli").encode("cp932")


@pytest.mark.parametrize(
    ("door", "way_out"),
    [
        ("cli", "--decimal ."),
        ("script", "kernelfit fit --decimal ."),
        ("python", "decimal='.'"),
        ("page", "「小数点」欄に ピリオド"),
    ],
)
def test_one_error_at_each_door(read, door, way_out):
    with pytest.raises(InputError) as refusal:
        read("x;y\n1,234;1\n2,345;2\n")
    assert way_out in refusal.value.say(Words("ja", door))


@pytest.mark.parametrize(
    ("mistake", "english", "japanese"),
    [
        (lambda: kernelfit.fit(X, Y, bounds=5), "pair of limits", "下限と上限の組"),
        (lambda: kernelfit.fit(X, Y, seed=-1), "`seed=` must be a whole number", "0 以上の整数"),
        (lambda: kernelfit.fit(X, Y, solver=["cg"]), "no solver", "解法はありません"),
        (lambda: kernelfit.fit(X, Y, tolerance=2), "between 1e-14 and 1", "1e-14 以上"),
        (lambda: kernelfit.read_table("a.csv", encodng="cp932"), "Did you mean 'encoding'", "「encoding」のこと"),
        (lambda: kernelfit.read_table("a.csv", header="1"), "whole number", "整数"),
        (lambda: kernelfit.read_table("a.csv", x=1.5), "not a column", "列の指定ではありません"),
        (lambda: kernelfit.read_table("none.csv"), "no such file", "見つかりません"),
        (lambda: kernelfit.load(None), "not a path", "パスではありません"),
        (lambda: kernelfit.suggest(X, Y, goal="minutes"), "'minutes' is not a goal", "目標になりません"),
        (lambda: kernelfit.suggest(X, Y, n=1.5), "1 to 1,000", "提案の数"),
        (lambda: kernelfit.suggest(X, Y, seed=-1), "whole number", "整数"),
        (lambda: kernelfit.suggest(X, Y, space=5), "not a space", "探索範囲になりません"),
        (lambda: kernelfit.solve(X, Y, "linear", 1).interval(X, "95%"), "between 0 and 1", "0と1の間"),
    ],
)
def test_mistakes_in_python(folder, monkeypatch, mistake, english, japanese):
    for locale, expected in (("C", english), ("Japanese_Japan.932", japanese)):
        monkeypatch.setenv("LC_ALL", locale)
        with pytest.raises(InputError, match=re.escape(expected)) as refusal:
            mistake()
        # A worker process sends its error the way that copy makes one.
        assert str(copy.copy(refusal.value)) == str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "english", "japanese"),
    [
        (["suggest", "a.csv", "--limit", "v<3..5"], "'v=3..5'", "不等号の後ろが範囲"),
        (["fit", "a.csv", "--y", "v", "--seed", -1], "--seed must be", "--seed には"),
        (["fit", "model.kfit"], "is a kernelfit model", "kernelfit のモデルです"),
        (["fit", "a.csv", "--sheet-name", "a"], "Did you mean '--sheet'", "「--sheet」のこと"),
        (["fit", "a.csv", "--ridge", "small"], "The value of --ridge", "--ridge の値"),
        (["fit", "a.csv", "--y", "a", "b"], "no place for 'b'", "「b」が余分"),
        (["fit", "a.csv", "--figure", "jpg"], "png or svg or pdf", "png または svg"),
        (["fit", "a.csv", "--header", "x"], "a whole number", "整数"),
        (["fit", "a.csv", "--bounds", 1], "--bounds", "--bounds"),
        (["fit"], "DATA is missing", "DATA が指定されていません"),
        (["fitt"], "Did you mean 'fit'", "「fit」のこと"),
        (["fit", "a.csv", "--header", 1], "kernelfit fit a.csv --header 1 --y v", "例: kernelfit fit a.csv"),
    ],
)
def test_mistakes_on_the_command_line(run, arguments, english, japanese):
    write_columns("a.csv", x=X, t=-X, v=Y)
    kernelfit.solve(X, Y, "linear", 1).save("model.kfit")
    for language, expected in (("en", english), ("ja", japanese)):
        outcome = run(*arguments, "--lang", language)
        assert (outcome.status, outcome.out) == (2, "") and expected in outcome.err


def test_a_user_may_raise_it_in_their_own_words():
    assert str(copy.copy(InputError("alpha must be {small}"))) == "alpha must be {small}"
