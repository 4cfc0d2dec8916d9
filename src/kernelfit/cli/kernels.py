"""kernelfit kernels"""

from pathlib import Path
from typing import Annotated

import typer

from kernelfit.cli import options, terminal
from kernelfit.files import write_files
from kernelfit.words import Words


def kernels(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the figure: .png, .svg or .pdf.")] = None,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Compare the six kernels: formulas, strengths, weaknesses, and when to choose each."""
    from kernelfit.report import explorer, style

    words = Words.of(lang)
    if out:
        write_files({out: style.render(explorer.figure(words), style.format_of(out), dpi=130)})
    if json:
        listed = [
            {"name": name, **{topic: words(f"{name}_{topic}") for topic in explorer.TOPICS}}
            for name in explorer.EXHIBITS
        ]
        terminal.print_json({"kernels": listed})
    else:
        for name in explorer.EXHIBITS:
            terminal.print_table([name, ""], list(explorer.guide(name, words).items()))
    terminal.note(words("wrote_file", path=out) if out else words("explorer_hint"))
