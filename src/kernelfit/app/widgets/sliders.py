"""A slider with a box to type in."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np
from nicegui import ui

from kernelfit.app.state.dials import LENGTH_SCALE, Dial, Spelling, spellings_of
from kernelfit.app.state.fits import typed_number
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls
from kernelfit.arrays import Array
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError
from kernelfit.kernels import Family
from kernelfit.kernels.named import one_positive
from kernelfit.words import Remark, Words

STOPS = 201
_SYMBOLS = {"γ": "gamma", "σ": "sigma", "ρ": "rho", "w": "width", "l": LENGTH_SCALE, "ℓ": LENGTH_SCALE}
_POWERS = {1.0: "", -1.0: "⁻¹", -2.0: "⁻²", 0.5: "^½"}


def slider(view: View, name: str, stops: Callable[[], Array], value: Value) -> None:
    """It rests on the stop that is nearest to the value. The stops may change, but not in number."""

    def nearest() -> int:
        own = value.get()
        return int(stops().argmax() if own == math.inf else np.abs(stops() - own).argmin())

    place = Value(nearest, lambda at: value.put(float(stops()[int(at)])))
    controls.named(controls.bound(view, ui.slider(min=0, max=len(stops()) - 1), place), name)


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
    spellings, spelling = spellings_of(family), view.control(("spelling", family.name()), LENGTH_SCALE)
    if len(spellings) > 1:
        labels = {name: view.words(f"dial_{name}") for name in spellings}
        controls.choice(view, view.words("app_spelling"), labels, spelling, "w-full")

    def put(dial: Dial, value: float) -> None:
        check(changed := {**values.get(), dial: value})
        values.put(changed)

    is_one_input = len({each.along for each in dials} - {None}) <= 1
    for dial in dials:
        value = Value(partial(lambda own: values.get().get(own, own.start), dial), partial(put, dial))
        is_spelt = dial.parameter == LENGTH_SCALE
        own = spellings if is_spelt else {dial.parameter: Spelling(dial.parameter)}
        chosen = spelling if is_spelt else view.control(("spelling", dial.parameter), dial.parameter)
        with ui.element().classes(f"part dial dial-{dial.parameter}"):
            _dial(view, dial, value, own, chosen, "" if is_one_input or not dial.along else f": {dial.along.name}")


def _dial(view: View, dial: Dial, value: Value, spellings: Mapping[str, Spelling], chosen: Value, suffix: str) -> None:
    words = view.words

    def spelling() -> Spelling:
        return spellings[chosen.get()]

    def take(text: str) -> None:
        """Any spelling may be named in the box, as in gamma=1."""
        name, _, number = tidy(text).lower().rpartition("=")
        name = _SYMBOLS.get(name.strip(), name.strip()) or chosen.get()
        if name not in spellings:
            raise InputError("app_not_number", label=Remark(f"dial_{chosen.get()}"), text=text)
        typed = typed_number(number, label := Remark(f"dial_{name}"))
        if typed is not None and (typed or dial.parameter != "offset"):
            one_positive(label, typed, infinite=dial.parameter == "nu")
        value.put(dial.start if typed is None else spellings[name].length(typed))
        chosen.put(name)

    @cache
    def stops(own: Spelling) -> Array:
        if dial.choices:
            return np.array(dial.choices)
        low, high = sorted([own.value(dial.low), own.value(dial.high)])
        return np.array([float(f"{each:.3g}") for each in np.geomspace(low, high, STOPS)])

    def relabel(own: Spelling) -> None:
        control.label, control.props["suffix"] = words(f"dial_{own.name}") + suffix, _unit(dial, own, words)

    shown = Value(lambda: spelling().value(value.get()), lambda own: value.put(spelling().length(own)))
    control = box(view, "", lambda: f"{shown.get():.6g}".replace("inf", "∞"), take)
    view.watch(control, spelling, relabel)
    slider(view, words(f"dial_{dial.parameter}") + suffix, lambda: stops(spelling()), shown)


def _unit(dial: Dial, spelling: Spelling, words: Words) -> str:
    if not dial.is_length:
        return words("app_no_unit")
    kind, stated = (dial.along.kind, dial.along.unit) if dial.along else ("number", "")
    unit = (stated or words("app_input_unit")) if kind == "number" else words(f"app_unit_{kind}")
    power = _POWERS[1 / spelling.power]
    return f"({unit}){power}" if power and not unit.isalpha() else unit + power
