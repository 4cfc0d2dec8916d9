"""A kernel's parameters as values that can be turned, under any of their spellings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kernelfit.data.columns import Column
from kernelfit.kernels import Family
from kernelfit.kernels.parameters import Role, one_or_each

# How far a slider goes either way from its start, as a factor. Its box takes any value.
_REACH, _USUAL_REACH = {Role.PERIOD: 3.0, Role.DISTANCE: 30.0}, 10.0
# More inputs than this share one dial, which scales them all and shows their geometric mean.
_MOST_OWN_DIALS = 8
LENGTH_SCALE = "length_scale"


@dataclass(frozen=True)
class Dial:
    """It goes over its `choices`, or else on a log scale from `low` to `high`."""

    parameter: str
    start: float
    low: float = 0.0
    high: float = 0.0
    choices: tuple[float, ...] = ()
    place: int | None = None  # Among the parameter's values, if it turns only one.
    along: Column | None = None  # The input that it belongs to.
    is_length: bool = False  # Whether it is in that input's units.


def dials_of(family: Family, columns: Sequence[Column], reach: float | None = None) -> list[Dial]:
    dials = [Dial(name, getattr(family, name), choices=tuple(sorted(own))) for name, own in family.choices.items()]
    active = [columns[j] for j in family.columns(len(columns))]
    # Beside a period, the length scale is a pure number.
    has_period = any(each.role is Role.PERIOD for each in family.parameters().values())
    for name, parameter in family.parameters().items():
        values, factor = np.ravel(parameter.value).tolist(), reach or _REACH.get(parameter.role, _USUAL_REACH)
        is_length = parameter.role is Role.PERIOD or (name == LENGTH_SCALE and not has_period)
        has_own = len(values) == len(active) <= _MOST_OWN_DIALS
        starts = dict(enumerate(values)) if has_own else {None: math.exp(np.log(values).mean())}
        for place, start in starts.items():
            along = None if place is None else active[place]
            dials.append(Dial(name, start, start / factor, start * factor, (), place, along, is_length))
    return dials


def turned(family: Family, values: Mapping[Dial, float]) -> Family:
    """Dials that are not the family's own are passed over."""
    changes = {dial.parameter: value for dial, value in values.items() if dial.parameter in family.choices}
    for name, parameter in family.parameters().items():
        own = np.array(np.ravel(parameter.value))
        for dial, value in values.items():
            if dial.parameter == name and dial.place is None:
                own *= value / dial.start
            elif dial.parameter == name:
                own[dial.place] = value
        changes[name] = one_or_each(own)  # type: ignore[assignment]
    return type(family)(**{**{name: getattr(family, name) for name in family.field_names()}, **changes})


@dataclass(frozen=True)
class Spelling:
    """Another name for the length scale, which is `factor` times that value to the `power`."""

    name: str = LENGTH_SCALE
    factor: float = 1.0
    power: float = 1.0

    def length(self, value: float) -> float:
        return float(self.factor * value**self.power)

    def value(self, length: float) -> float:
        return float((length / self.factor) ** (1 / self.power))


def spellings_of(family: Family) -> dict[str, Spelling]:
    others = (Spelling(name, own(1), round(math.log2(own(2) / own(1)), 9)) for name, own in family.spellings.items())
    return {each.name: each for each in (Spelling(), *others)}
