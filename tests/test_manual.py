"""The manual's examples run, its links lead somewhere, and the Japanese pages keep step."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, program

import kernelfit

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and ".ja" not in page.name], ids=lambda page: page.name
)
def test_examples_run(page, run, folder, own_classes):
    for name in ("src/kernelfit/examples", "scripts"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("ridge_kernel_gaussian.py", "random-poly-Gauss.xlsx"):
        shutil.copy(ROOT / name, folder)
    scope = {"__name__": __name__}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), scope)
            continue
        # Of a line that also sets up an environment, the command that follows is run.
        for command, *arguments in (shlex.split(line.split("&&")[-1]) for line in code.splitlines()):
            if Path(command).name == "kernelfit" and arguments[0] != "app":
                outcome = run(*arguments)
                assert outcome.status == 0, outcome.err
            elif command == "python":
                subprocess.run([sys.executable, *arguments], check=True, stdin=subprocess.DEVNULL)
    if page.name == "tutorial.md":
        table = kernelfit.read_table("round3.xlsx", y="strength")
        assert len(table) == 23 and table.y.max() > 61
        assert (table.X[:, :3].sum_horizontal() == 100).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if ".ja" in page.name], ids=lambda page: page.name)
def test_japanese_pages_have_the_same_examples(page):
    assert blocks(page) == blocks(page.with_name(page.name.replace(".ja", "")))


def test_the_figures_of_the_manual_can_be_drawn_again(tmp_path):
    program("chromium")
    subprocess.run([sys.executable, "scripts/draw_figures.py", tmp_path], check=True, cwd=ROOT)
    shown = {name for page in PAGES for name in re.findall(r"figures/([\w.-]+)", page.read_text(encoding="utf-8"))}
    assert shown == {path.name for path in tmp_path.iterdir()} == {path.name for path in ROOT.glob("docs/figures/*")}


def test_every_part_of_every_benchmark_has_its_table():
    page = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    published = dict(re.findall(r"<!-- (\w+ \w+) -->(.*?)<!-- end -->", page, re.DOTALL))
    parts = [
        f"{script.stem} {part}"
        for script in ROOT.glob("benchmarks/*.py")
        for listed in re.findall(r"main\(__doc__, (.*)\)", script.read_text(encoding="utf-8"))
        for part in listed.split(", ")
        if "=" not in part
    ]
    assert sorted(published) == sorted(parts) and all(table.count("\n|") > 2 for table in published.values())
    assert "\n|" not in re.sub(r"<!-- \w+ \w+ -->.*?<!-- end -->", "", page, flags=re.DOTALL)
