"""Where to look, set beside the data: its ties, the ranges that cover both, and which inputs span decades."""

from dataclasses import replace

import numpy as np

from kernelfit.arrays import Array, Mask
from kernelfit.data import frames, labels
from kernelfit.data.columns import Column
from kernelfit.data.frames import Frame
from kernelfit.errors import InputError
from kernelfit.experiments import constraints
from kernelfit.experiments.campaign import Settings
from kernelfit.experiments.space import Space, is_spread_over_decades, ties_in
from kernelfit.words import Remark


def completed(data: Frame, space: Space | None, settings: Settings, notes: list[Remark]) -> Space:
    """The space with the user's further constraints, and with the ties that the data shows."""
    stated, names = tuple(dict.fromkeys([*(space.constraints if space else ()), *settings.constraints])), list(data)
    ties = ties_in(data if settings.mixture else {})
    if space is None:
        space = Space.drafted(data, ties)
        notes.append(Remark("next_drafted"))
    by_name = {factor.name: factor for factor in space.factors}
    if unmatched := [name for name in (*names, *by_name) if name not in by_name or name not in names]:
        raise InputError("space_mismatch", name=unmatched[0])
    factors = tuple(by_name[name] for name in names)
    # What the user says of a total takes the place of the data's. Recipes gather at a limit, which is no mixture.
    rules = constraints.parse_all(stated, names)
    mixtures = [each.text(names) for each in ties.mixtures if not any(_is_on_total(rule, each.parts) for rule in rules)]
    # One that the data never had may be a new part of the mixture, or come on top of it.
    for j, factor in enumerate(factors if mixtures else ()):
        if factor.count > 1 and data[factor.name].dtype.kind in "fi" and not np.nan_to_num(data[factor.name]).any():
            raise InputError("new_ingredient", name=names[j], constraint=mixtures[0])
    copies = tuple(each for each in ties.copies if not (factors[each.column].is_text or factors[each.source].is_text))
    notes += [Remark("next_mixture", constraint=text) for text in mixtures]
    notes += [Remark("next_copy", name=names[each.column], source=names[each.source]) for each in copies]
    return replace(
        space, factors=factors, constraints=(*stated, *mixtures), copies=copies, at_most=tuple(settings.at_most)
    )


def _is_on_total(rule: constraints.Constraint, parts: tuple[int, ...]) -> bool:
    """A limit on the parts' cost is not, and nor is that a ratio's divisor be positive."""
    weights = rule.weights[list(parts)]
    is_sum = not np.ptp(weights) and rule.bound != 0
    return bool((rule.equal or is_sum) and ((weights > 0).all() or (weights < 0).all()))


def covering(data: Frame, where: Frame | Space) -> tuple[Column, ...]:
    """Ranges and categories that cover both the data and where to look, since the priors follow them."""
    if isinstance(where, Space):
        where = {
            f.name: f.values(np.arange(f.count) if f.choices else np.array([0, f.count - 1])) for f in where.factors
        }
    found = []
    for name, values in data.items():
        both = [each for each in (values, where[name]) if len(each)]
        if len(values) and frames.kind_of(values) == "category":
            both = [np.array(list(map(frames.label, each.tolist()))) for each in both]
            both[1] = both[1][~np.isin(both[1], list(labels.matched(set(both[1].tolist()), set(both[0].tolist()))))]
        if len({frames.kind_of(each) for each in both}) > 1:
            raise InputError("where_kind", name=name, known=values[0], offered=where[name][0])
        found.append(Column.of(name, np.concatenate(both)))
    return tuple(found)


def excluded(inputs: tuple[Column, ...], points: Array, where: Frame | Space, settings: Settings) -> Mask:
    """Rows outside the ranges by more than a step, or against a constraint. A total that is missed may be rounding."""
    names = [column.name for column in inputs]
    texts = where.constraints if isinstance(where, Space) else settings.constraints
    rules: list[constraints.Rule] = [each for each in constraints.parse_all(texts, names) if not each.equal]
    is_out = ~constraints.all_hold([*rules, *(each.among(names) for each in settings.at_most)], points)
    for j, factor in enumerate(where.factors if isinstance(where, Space) else ()):
        if inputs[j].levels:
            is_out |= ~np.isin(points[:, j], inputs[j].encode(factor.values(np.arange(factor.count))))
        else:
            slack = 0.999 * min(factor.step, factor.high - factor.low) + 1e-6 * abs(factor.high)
            is_out |= (points[:, j] < factor.low - slack) | (points[:, j] > factor.high + slack)
    return is_out


def over_decades(inputs: tuple[Column, ...], where: Frame | Space) -> tuple[int, ...]:
    """The inputs to model on a log scale. A control at zero rules that out."""

    def is_logarithmic(j: int) -> bool:
        if not isinstance(where, Space):
            return is_spread_over_decades(where[inputs[j].name])
        factor = where.factors[j]
        return is_spread_over_decades(np.array(factor.choices)) if factor.choices else factor.is_log

    return tuple(
        j for j, column in enumerate(inputs) if column.kind == "number" and column.low > 0 and is_logarithmic(j)
    )
