"""The one exception that means "the user can mend this"."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the value at fault and the way out."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a misspelt name that suggests the nearest one and lists the rest."""
    choices = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(name.casefold(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{choices[nearest[0]]}'?" if nearest else ""
    return InputError(f"There is no {kind} '{name}'.{hint} Choose from: {', '.join(choices.values())}.")
