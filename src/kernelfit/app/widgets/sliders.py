"""A slider with a box to type in."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from nicegui import ui

from kernelfit.app.state.dials import LENGTH_SCALE, Dial, Spelling, spellings_of
from kernelfit.app.state.fits import typed_number
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls
from kernelfit.arrays import Array
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError
from kernelfit.kernels import Family, Periodic
from kernelfit.words import Remark, Words

STOPS = 201


def slider(view: View, name: str, stops: Array, value: Value) -> None:
    """It rests on the stop that is nearest to the value."""

    def nearest() -> int:
        own = value.get()
        return int(stops.argmax() if own == math.inf else np.abs(stops - own).argmin())

    place = Value(nearest, lambda at: value.put(float(stops[int(at)])))
    control = controls.bound(view, ui.slider(min=0, max=len(stops) - 1), place)
    controls.named(control, name)


def box(view: View, label: str, text: Callable[[], str], take: Callable[[str], object]) -> ui.input:
    """What is typed counts on Enter, or on leaving the box."""
    control = ui.input(label).props("dense outlined hide-bottom-space no-error-icon").classes("w-full")

    def show(own: str) -> None:
        control.value, control.error = own, None

    def typed() -> None:
        try:
            take(str(control.value or ""))
            show(text())
        except InputError as error:
            control.error = error.say(view.words)

    view.watch(control, text, show)
    return control.on("change", typed)


def kernel_dials(
    view: View, family: Family, dials: Sequence[Dial], values: Value, check: Callable[[dict[Dial, float]], object]
) -> None:
    """`values` holds those that were turned. `check` refuses values that make no kernel."""
    words, spellings = view.words, spellings_of(family)
    spelling = view.control(("spelling", family.name()), LENGTH_SCALE)
    if len(spellings) > 1:
        labels = {name: words(f"dial_{name}") for name in spellings}
        controls.choice(view, words("app_spelling"), labels, spelling, "w-full")

    def put(dial: Dial, value: float) -> None:
        check(changed := {**values.get(), dial: value})
        values.put(changed)

    def take(dial: Dial, own: Spelling, text: str) -> None:
        """Any spelling may be named in the box, as in gamma=1."""
        name, _, number = tidy(text).rpartition("=")
        if (name := name.strip().lower()) and name != dial.parameter:
            name = _SYMBOLS.get(name, name)
            if dial.parameter != LENGTH_SCALE or name not in spellings:
                raise InputError("app_not_number", label=Remark(f"dial_{dial.parameter}"), text=text)
        own = spellings[name] if name in spellings and dial.parameter == LENGTH_SCALE else own
        value = typed_number(number, Remark(f"dial_{dial.parameter}"))
        if value is not None and not value > 0 and dial.parameter == LENGTH_SCALE:
            raise InputError("not_positive", name=Remark(f"dial_{own.name}"), value=value)
        put(dial, dial.start if value is None else own.length(value))
        if dial.parameter == LENGTH_SCALE:
            spelling.put(own.name)

    def show(dial: Dial, name: str) -> None:
        own = spellings[name] if dial.parameter == LENGTH_SCALE else Spelling(dial.parameter)
        label = words(f"dial_{own.name}")
        label += f": {dial.along.name}" if dial.along and len({each.along for each in dials} - {None}) > 1 else ""
        shown = Value(lambda: own.value(values.get().get(dial, dial.start)), lambda value: put(dial, own.length(value)))
        typed = box(view, label, lambda: f"{shown.get():.6g}".replace("inf", "∞"), partial(take, dial, own))
        typed.props["suffix"] = _unit(dial, own, family, words)
        ends = sorted(own.value(end) for end in (dial.low, dial.high)) if not dial.choices else ()
        stops = dial.choices or [float(f"{each:.3g}") for each in np.geomspace(*ends, STOPS)]  # type: ignore[call-overload]
        slider(view, label, np.array(stops), shown)

    for dial in dials:
        key = spelling.get if dial.parameter == LENGTH_SCALE else str
        view.part(key, partial(show, dial), f"dial dial-{dial.parameter}")


_SYMBOLS = {"γ": "gamma", "σ": "sigma", "ρ": "rho", "w": "width", "l": LENGTH_SCALE, "ℓ": LENGTH_SCALE}
_POWERS = {1.0: "", -1.0: "⁻¹", -2.0: "⁻²", 0.5: "^½"}


def _unit(dial: Dial, spelling: Spelling, family: Family, words: Words) -> str:
    is_length = dial.parameter == "period" or (dial.parameter == LENGTH_SCALE and not isinstance(family, Periodic))
    if not is_length:
        return words("app_no_unit")
    column = dial.along
    stated = (
        "" if column is None else words(f"app_unit_{column.kind}") if column.kind in ("date", "time") else column.unit
    )
    unit, power = stated or words("app_input_unit"), _POWERS[1 / spelling.power]
    return f"({unit}){power}" if power and not unit.isalpha() else unit + power
