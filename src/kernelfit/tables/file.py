"""A file's bytes with its name, whether it came from a path or from a browser."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Self

from kernelfit.errors import InputError, system_reason
from kernelfit.tables.block import SeveralTables
from kernelfit.tables.options import MOST_FILE_BYTES, Options, check_limit
from kernelfit.tables.sheet import Sheet, Wanted, parse_sheet
from kernelfit.tables.workbook import COMPOUND, ZIP, visible_sheets


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)
    options: Options = field(default_factory=Options)

    @classmethod
    def at(cls, path: Path, options: Options | None = None) -> Self:
        """The path "-" is standard input."""
        piped = str(path) == "-"
        try:
            if not piped and path.is_dir():
                raise InputError("is_folder", path=path)
            check_limit(0 if piped else path.stat().st_size, MOST_FILE_BYTES, "limit_file")
            content = sys.stdin.buffer.read(MOST_FILE_BYTES + 1) if piped else path.read_bytes()
        except OSError as error:
            raise InputError("cannot_read", path=path, reason=system_reason(error)) from None
        check_limit(len(content), MOST_FILE_BYTES, "limit_file")
        return cls("standard input" if piped else str(path), content, options or Options())

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((ZIP, COMPOUND))

    def sheet(self, wanted: Sequence[Wanted] = ()) -> Sheet:
        return parse_sheet(self.content, self.name, self.options, wanted)

    def sheet_titles(self) -> list[str]:
        return visible_sheets(self.content, self.name) if self.is_workbook else []

    def areas(self) -> list[str]:
        """The ranges of the tables in its sheet, if there is more than one."""
        try:
            sheet = replace(self, options=replace(self.options, range=None, header=None)).sheet()
        except InputError as refusal:
            return list(refusal.areas) if isinstance(refusal, SeveralTables) else []
        return [sheet.area, *sheet.block.others] if sheet.block.others else []


def stem(name: str | PurePath) -> str:
    """What outputs are named after. Instruments number their files run.001, run.002, so such an ending stays."""
    path = PurePath(name)
    return path.name if path.suffix[1:].isdecimal() else path.stem
