"""Text that survives the user's terminal: commands that paste, and characters that print."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

# PowerShell takes typographic quotes for quotes too.
_SINGLE_QUOTES = "'‘’‚‛"


def quoted(arguments: Sequence[str]) -> str:
    """A command that can be pasted into this system's shell."""
    return " ".join(map(for_powershell, arguments)) if os.name == "nt" else shlex.join(arguments)


def for_powershell(argument: str) -> str:
    """One argument for Windows PowerShell 5.1, in a form that cmd.exe takes too wherever there is one."""
    if re.fullmatch(r"--?[\w-]+|[\w./\\][\w./\\:=+-]*", argument):
        return argument
    # PowerShell 5.1 hands a program its arguments unescaped, and only wraps those with spaces in double quotes.
    argument = re.sub(r'(\\*)"', r'\1\1\\"', argument)
    if re.search(r"\s", argument):
        argument = re.sub(r"(\\+)$", r"\1\1", argument)
    if re.search(r'[$`"“”„]|\\$', argument):
        return "'" + re.sub(f"([{_SINGLE_QUOTES}])", r"\1\1", argument) + "'"
    return f'"{argument}"'


def output_encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "utf-8"


def unprintable(text: str) -> list[str]:
    """The characters that standard output would lose or change. cp932 has no ₂, and turns − into －."""
    if text.isascii():
        return []
    encoding = output_encoding()
    return sorted(each for each in set(text) if each.encode(encoding, "replace").decode(encoding) != each)


def printable(text: str) -> str:
    """With those characters as escapes, so that TiO₂ and TiO₃ stay apart."""
    return text.translate({ord(each): each.encode("unicode_escape").decode() for each in unprintable(text)})


class Printable(str):
    """Text that is whole when it is stored or written to a file, and that `print` never fails on."""

    def __str__(self) -> str:
        return printable(super().__str__())
