"""The apostrophe that keeps a spreadsheet from running a CSV cell, such as -OH or =A1, as a formula.

It is put on as we write and taken off as we read. Text that looks guarded already gets one more, so that both agree.
"""

import re

_FORMULA = r"'*\s*[-=+@＝＋－＠](?s:.)"
_NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?%?")


def guarded(text: str) -> str:
    return f"'{text}" if re.match(_FORMULA, text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text) else text
