"""Writes docs/reference.md from the docstrings of the public names."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
MODULES = ["kernelfit", "kernelfit.kernels", "kernelfit.likelihoods", "kernelfit.sklearn"]
# Other classes have methods too, but for engines and for the search. architecture.md explains those.
METHODS = {
    "Model": [
        "predict",
        "interval",
        "outside",
        "derivative",
        "sample",
        "inverse",
        "limits",
        "peaks",
        "steps",
        "integral",
        "chance",
        "likeliest",
        "maximum",
        "minimum",
        "summary",
        "plot",
        "save",
    ],
    "Curves": ["difference"],
    "Kernel": ["__call__"],
}


def entries(module_name):
    """Each public function and class with its name, and after a class its methods."""
    module, seen = import_module(module_name), MODULES[: MODULES.index(module_name)]
    earlier = {name for each in seen for name in import_module(each).__all__}
    found = {name: getattr(module, name) for name in module.__all__ if name not in earlier}
    for name in sorted(found, key=lambda name: inspect.isclass(found[name])):
        if not inspect.ismodule(found[name]):
            yield name, found[name]
            yield from ((f"{name}.{method}", getattr(found[name], method)) for method in METHODS.get(name, []))


def sections(thing):
    """The opening text under "", and each section under its title."""
    parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(thing), flags=re.MULTILINE)
    return dict(zip(["", *parts[1::2]], (part.strip() for part in parts[::2]), strict=True))


def signature(name, thing):
    whole = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    return f"{name}{whole.replace(parameters=bare, return_annotation=whole.empty)}"


def as_list(text):
    items = []
    for head, body in re.findall(r"^(\S.*)\n?((?:    .*\n?)*)", text, flags=re.MULTILINE):
        names, _, kind = head.partition(" : ")
        label = f"`{names}` ({kind})" if kind else f"`{names}`" if body else names
        items.append(f"- {label}: {' '.join(body.split())}" if body else f"- {label}")
    return "\n".join(items)


def attributes(kind):
    members = inspect.getmembers(kind, lambda member: isinstance(member, property | cached_property))
    return "\n".join(f"{name}\n    {inspect.getdoc(member)}" for name, member in members if member.__doc__)


def described(name, thing):
    parts = sections(thing)
    yield f"### {name}"
    if not inspect.isclass(thing):
        yield f"`{signature(name, thing)}`"
    yield parts.pop("")
    if name == "Model":
        parts = {"Attributes": attributes(thing)} | parts
    for title, text in parts.items():
        yield f"```pycon\n{text}\n```" if title == "Examples" else f"{title}:\n\n{as_list(text)}"


def page():
    parts = ["# Reference", "Made from the docstrings by `python scripts/write_reference.py`. The examples assume"]
    parts[-1] += " `import numpy as np, kernelfit`."
    for module in MODULES:
        parts.append(f"## {module}")
        parts += [part for name, thing in entries(module) for part in described(name, thing)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
