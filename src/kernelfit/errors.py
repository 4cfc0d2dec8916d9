"""The one exception that means "the user can mend this"."""

import difflib
import errno
from collections.abc import Iterable
from functools import partial
from typing import Any

from kernelfit.words import Remark, Words, abridged, catalogue

_LISTED_NAMES = 60


class InputError(ValueError):
    """Bad input, as a `ValueError`. Its message names the value at fault and the way out, in the system's language.

    Parameters
    ----------
    key : str
        An entry of words/errors.toml, or else the message itself.
    **values
        What the entry refers to.

    Examples
    --------
    >>> try:
    ...     kernelfit.kernel("gausian")
    ... except kernelfit.InputError as error:
    ...     print("gaussian" in str(error))
    True
    """

    def __init__(self, key: str, /, **values: object) -> None:
        # A user's own kernel may raise it with words of its own.
        self.remark = Remark(key, **values) if key in catalogue() else Remark("verbatim", text=key)
        super().__init__(str(self.remark))

    def say(self, words: Words) -> str:
        return self.remark.say(words)

    def __reduce__(self) -> tuple[Any, ...]:
        # So that it arrives whole from a worker process.
        return partial(type(self), self.remark.key, **self.remark.values), ()


def unknown_name(kind: Remark, name: object, known: Iterable[str]) -> InputError:
    """An error for a misspelt name that suggests the nearest one and lists the rest."""
    choices = list(dict.fromkeys(known))
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    hint = Remark("did_you_mean", name=folded[nearest[0]]) if nearest else ""
    return InputError("unknown_name", kind=kind, name=name, hint=hint, choices=abridged(choices, _LISTED_NAMES))


def system_reason(error: OSError) -> Remark | str:
    """The system's own words are English, so the common ones are in the catalogue."""
    key = f"os_{errno.errorcode.get(error.errno or 0)}"
    return Remark(key) if key in catalogue() else error.strerror or str(error)
