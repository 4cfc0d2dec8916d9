"""Everything that kernelfit says, in English and Japanese, worded for the door at which it is said."""

import locale
import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from kernelfit.words.shell import quoted

LANGUAGES = ("en", "ja")
# The teaching script is a door of its own, as it lacks most of the flags.
Door = Literal["cli", "script", "python", "page"]

# Options whose flag or keyword is not simply their name.
_FLAGS = {"groups": "--group"}
_OF_SCRIPT = {"out": "--save", "force": "--force", "ridge": "ridge_lambda"}
_KEYWORDS = {"out": "path", "force": "force=True", "replicates": "replicates=True", "keep_all": "keep_all=True"}


@cache
def catalogue() -> dict[str, Any]:
    parts = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("catalogue.toml", "errors.toml", "page.toml")
    )
    return tomllib.loads("\n".join(parts))


def system_language() -> str:
    # The variables count even where the locale that they name is not installed.
    stated = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, stated), None) or locale.getlocale()[0] or ""
    return "ja" if name.lower().startswith("ja") else "en"


@dataclass(frozen=True)
class Words:
    language: str = "en"
    door: Door = "python"

    def __call__(self, key: str, /, **values: object) -> str:
        entry = catalogue().get(f"{key}.{self.door}") or catalogue()[key]
        said = {name: self._said(value) for name, value in values.items()}
        return str(entry[self.language].format(option=_Option(self), **said))

    def join(self, items: list[str]) -> str:
        return self("list_separator").join(items)

    def option(self, name: str, value: str = "") -> str:
        """How the user states an option here: as a flag, as a keyword, or in a control of the page."""
        if self.door == "script" and name in _OF_SCRIPT:
            return _OF_SCRIPT[name]
        if self.door in ("cli", "script"):
            flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
            stated = f"{flag} {quoted([value])}" if value else flag
            return stated if self.door == "cli" else f"kernelfit fit {stated}"
        if self.door == "page" and f"option_{name}" in catalogue():
            label, choice = self(f"option_{name}"), f"choice_{name}_{value}"
            shown = self(choice) if choice in catalogue() else value
            return self("control_value" if value else "control", label=label, value=shown)
        if value:
            return f"{name}={value}" if name == "header" else f"{name}={value!r}"
        return _KEYWORDS.get(name, f"`{name}=`")

    def _said(self, value: object) -> object:
        if isinstance(value, list):
            value = Joined("list_separator", value)
        if isinstance(value, Joined):
            return self(value.by).join(str(self._said(item)) for item in value.items)
        if isinstance(value, Option):
            return self.option(value.name)
        return value.say(self) if isinstance(value, Remark) else value


def abridged(items: Sequence[object], most: int) -> list[object]:
    """For a list in a message: the first few, and an ellipsis if there are more."""
    return [*items[:most], "…"] if len(items) > most else list(items)


@dataclass(frozen=True)
class Joined:
    """Items in a message, with an entry of the catalogue between them. A plain list gets commas."""

    by: str
    items: Sequence[object]


@dataclass(frozen=True)
class Option:
    """The name of an option, as a value in a message."""

    name: str


@dataclass(frozen=True)
class _Option:
    """In the catalogue, {option.range} names that option, and {option.header:0} gives it a value."""

    words: Words
    chosen: str = ""

    def __getattr__(self, name: str) -> "_Option":
        return _Option(self.words, name)

    def __format__(self, value: str) -> str:
        return self.words.option(self.chosen, value)


class Remark:
    """Something to tell the user, in a language and at a door that are chosen later.

    A value may be another remark, an option, or a list.
    """

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

    def say(self, words: Words) -> str:
        return words(self.key, **self.values)

    def __str__(self) -> str:
        return self.say(Words(system_language()))

    def __repr__(self) -> str:
        return repr(str(self))
