"""kernelfit kernels"""

from pathlib import Path
from typing import Annotated

import typer

from kernelfit.cli import options, terminal
from kernelfit.files import Outputs
from kernelfit.words.shell import unprintable

# Formulas as they are typed, for an output such as cp932 that lacks these signs.
_TYPED = {"ℓ": "l", "²": "^2", "ⱼ": "_j", "·": "*", "−": "-", "é": "e"}


def kernels(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the figure: .png, .svg or .pdf.")] = None,
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Compare the six kernels: formulas, strengths, weaknesses, and when to choose each."""
    from kernelfit.report import explorer, style

    words = terminal.words(lang)
    if out:
        file_format, outputs = style.format_of(out), Outputs([out], force=force)
        outputs.write({out: style.render(explorer.figure(words), file_format, dpi=130)})
    if json:
        listed = [
            {"name": name, **{topic: words(f"{name}_{topic}") for topic in explorer.TOPICS}}
            for name in explorer.EXHIBITS
        ]
        terminal.print_json({"kernels": listed})
    else:
        for name in explorer.EXHIBITS:
            terminal.print_table(
                [name, ""], [[topic, _legible(text)] for topic, text in explorer.guide(name, words).items()]
            )
    terminal.note(words("wrote_file", path=out) if out else words("explorer_hint"))


def _legible(text: str) -> str:
    return text.translate({ord(sign): _TYPED.get(sign, sign) for sign in unprintable(text)})
