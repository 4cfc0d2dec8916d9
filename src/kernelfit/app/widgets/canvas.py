"""A chart's drawing surface. While something is dragged, only what has changed is sent to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from nicegui import json, ui

from kernelfit.app.widgets.layers import Options


class Canvas:
    def __init__(self, description: str, height: int, options: Options | None = None) -> None:
        self._options = options or {}
        self.element = ui.echart(dict(self._options)).style(f"height: {height}px")
        self.element.props.update({"role": "img", "aria-label": description})

    def amendment(self, options: Options) -> Options:
        """What the chart must be told to show these. Nothing if it differs so much that it is drawn anew."""
        before, self._options = self._options, options
        if _outline(before) == _outline(options):
            return _changes(before, options)
        self.element.options.update(options)
        return {}


def draw(drawings: Mapping[Canvas, Options]) -> None:
    """In one message, and so in one frame."""
    if changes := {each.element.id: own for each, options in drawings.items() if (own := each.amendment(options))}:
        next(iter(drawings)).element.client.run_javascript(f"kernelfit.amend({json.dumps(changes)})")


def _outline(options: Options) -> object:
    """What must stay the same for one drawing to be merged into another."""
    axes = [(own["type"], *own["axisLabel"]) for key, own in options.items() if key.endswith("Axis")]
    return axes, [each["type"] for each in options.get("series", ())]


def _changes(old: Options, new: Options) -> Options:
    found: Options = {}
    for key, value in new.items():
        if key == "series":
            own: Any = [_changes(*pair) for pair in zip(old[key], value, strict=True)]
            found |= {key: own} if any(own) else {}
        elif isinstance(value, dict) and isinstance(old.get(key), dict):
            found |= {key: own} if (own := _changes(old[key], value)) else {}
        elif not _is_same(old.get(key), value):
            found[key] = value
    return found


def _is_same(old: object, new: object) -> bool:
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return np.array_equal(old, new, equal_nan=True)
    return type(old) is type(new) and old == new
