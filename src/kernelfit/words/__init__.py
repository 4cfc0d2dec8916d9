"""The catalogue of everything that reports, figures and the page say, in English and Japanese."""

import locale
import os
import shlex
import subprocess
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from kernelfit.errors import unknown_name

LANGUAGES = ("en", "ja")


@cache
def catalogue() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Words:
    language: str = "en"

    @classmethod
    def of(cls, language: str | None) -> "Words":
        """In the given language, or else in that of the locale."""
        if language is None:
            # The variables count even where the locale that they name is not installed.
            stated = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
            name = next(filter(None, stated), None) or locale.getlocale()[0] or ""
            return cls("ja" if name.lower().startswith("ja") else "en")
        if language not in LANGUAGES:
            raise unknown_name("language", language, LANGUAGES)
        return cls(language)

    def __call__(self, key: str, /, **values: object) -> str:
        return str(catalogue()[key][self.language].format(**values))

    def join(self, items: list[str]) -> str:
        return self("list_separator").join(items)


class Remark:
    """Something to tell the user, in a language that is chosen later."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values

    def say(self, words: Words) -> str:
        return words(self.key, **self.values)

    def __str__(self) -> str:
        return self.say(Words())

    def __repr__(self) -> str:
        return repr(str(self))


def quoted(arguments: list[str]) -> str:
    """A command that can be pasted into this system's shell."""
    return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)
