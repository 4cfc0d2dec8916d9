"""Mistakes in the command line itself, put into the catalogue's words."""

import re
from collections.abc import Sequence
from typing import Any

from kernelfit.errors import InputError, unknown_name
from kernelfit.words import LANGUAGES, Joined, Remark


def language_in(arguments: Sequence[str]) -> str | None:
    """What --lang asks for, even in a command line that cannot be parsed."""
    stated = re.findall(r"(?:^|\0)--lang[=\0](\w+)", "\0".join(arguments))
    return stated[-1] if stated and stated[-1] in LANGUAGES else None


def explained(error: Any) -> InputError | None:
    """None if the help has been shown instead. Typer keeps these classes private, so they go by name."""
    context, parameter = getattr(error, "ctx", None), getattr(error, "param", None)
    match type(error).__name__:
        case "NoArgsIsHelpError":
            return None
        case "NoSuchOption" if context:
            flags = (flag for each in context.command.params for flag in (*each.opts, *each.secondary_opts))
            return unknown_name(Remark("an_option"), error.option_name, (flag for flag in flags if flag[0] == "-"))
        case "MissingParameter" if parameter:
            fault = Remark("usage_missing", name=_name(parameter))
        case "BadParameter" if parameter:
            fault = Remark("usage_value", name=_name(parameter), allowed=_allowed(parameter))
        case "BadOptionUsage":
            fault = Remark("usage_count", name=error.option_name)
        case _ if found := re.match(r"No such command '(.*?)'", error.message):
            return unknown_name(Remark("a_command"), found[1], context.command.commands if context else ())
        case _ if found := re.match(r"Got unexpected extra argument\S* \((.*)\)", error.message):
            fault = Remark("usage_extra", arguments=found[1])
        case _:
            fault = Remark("usage_other", detail=error.message)
    return InputError("usage", fault=fault, command=context.command_path if context else "kernelfit")


def _name(parameter: Any) -> str:
    return str(parameter.opts[0] if parameter.opts[0].startswith("-") else parameter.metavar or parameter.name)


def _allowed(parameter: Any) -> object:
    """Only numbers and choices can be refused as the line is parsed."""
    form = parameter.metavar or ""
    if "|" in form:
        return Joined("list_or", form.split("|"))
    return Remark("usage_whole" if form in ("N", "ROWS") else "usage_number")
