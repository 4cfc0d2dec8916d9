"""Each answer as a topic, and those that a report gives unasked."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelfit.data.columns import ZERO_CELSIUS, Column
from kernelfit.model import optimum
from kernelfit.model.answers import inverse
from kernelfit.model.answers.effects import Effect
from kernelfit.model.answers.line import Line, line
from kernelfit.model.answers.peaks import Peak, features_of
from kernelfit.model.answers.section import stated_values
from kernelfit.model.answers.steps import Step
from kernelfit.model.estimate import Estimate
from kernelfit.model.fitted import Fitted
from kernelfit.report.subject import Curve, Subject
from kernelfit.report.topic import Record, Topic
from kernelfit.report.verdict import MANY_INPUTS, branch_label, is_informative, target_label
from kernelfit.words import Remark, Words, abridged

_CONCENTRATION = re.compile(r"conc|濃度|\bpp[mbt]\b|g/[mdμµ]?l\b|mol/l|\b[mμµun]M\b|standard|標準", re.IGNORECASE)
# In kJ/(mol K).
_GAS_CONSTANT = 8.31446261815324e-3


def unasked(subject: Subject, is_brief: bool = False) -> list[Topic]:
    """If `is_brief`, only those that a glance at the curve would give."""
    model, words = subject.model, subject.words
    by_level = [(curve.label, curve.model, curve.levels) for curve in subject.curves]
    topics = [samples(subject)] if subject.is_of_samples and len(subject.curves) > 1 and not is_brief else []
    if not subject.is_wide:
        topics.append(lines(by_level or [("", model, {})], words))
    if subject.curves:
        topics += [
            peaks(subject.peaks, subject.curves, words, subject.most_features),
            steps(subject.steps, subject.curves, words),
        ]
        is_named = bool(_CONCENTRATION.search(subject.curves[0].section.column.name))
        if standards := [each for each in subject.sure_curves if is_named and inverse.is_calibration(each.section)]:
            topics.append(limits(standards, words))
    is_table = len(model.inputs) > 1 or not subject.curves
    has_other = any(topic.records for topic in topics) or not subject.sure_curves
    if not is_brief and is_informative(model) and (is_table or not has_other):
        topics.append(effects(subject.effects, model, words))
        if len(model.inputs) > 1 and not subject.is_wide:
            topics.append(best(model, (1.0, -1.0), words))
    return [topic for topic in topics if topic.records]


def _title(key: str, curves: Sequence[Curve], words: Words, **more: object) -> str:
    first = curves[0]
    return words(f"topic_{key}", target=target_label(first.model, words), name=first.section.column.name, **more)


def _held(curves: Sequence[Curve], words: Words) -> list[str]:
    section, levels = curves[0].section, curves[0].levels
    model, parts = (
        section.model,
        [j for each in section.model.ties.mixtures if section.along in each.parts for j in each.parts],
    )
    others = [
        j
        for j, column in enumerate(model.inputs)
        if column.span and j not in (section.along, *levels, *model.ties.copied)
    ]
    found = []
    for key, chosen in (
        ("held", [j for j in others if j not in parts]),
        ("mixture", [j for j in others if j in parts]),
    ):
        values = [f"{model.inputs[j].name} = {model.inputs[j].show(section.held[j], 4)}" for j in chosen]
        found += [words(f"answer_{key}", values=abridged(values, MANY_INPUTS))] if values else []
    return [*found, *_outside(model, {j: section.held[j] for j in others if j not in parts}, words)]


def _outside(model: Fitted, held: Mapping[int, float], words: Words) -> list[str]:
    names = [column.name for j, value in held.items() if not (column := model.inputs[j]).low <= value <= column.high]
    return [words("answer_outside", names=names)] if names else []


def _units(column: Column, words: Words) -> list[str]:
    return [words(f"answer_in_{column.kind}")] if column.kind in ("date", "time") else []


def peaks(
    found: Mapping[Curve, Sequence[Peak]], curves: Sequence[Curve], words: Words, most: int | None = None
) -> Topic:
    records = [
        {
            "curve": curve.label,
            **vars(each),
            "by": Remark(f"by_{each.by}"),
            "note": each.area.note and Remark("area_cut_off"),
        }
        for curve, own in found.items()
        for each in own
    ]
    notes = [words("peaks_help" if records else "peaks_none"), *_units(curves[0].section.column, words)]
    if most and (n_more := sum(max(len(features_of(curve.section)) - most, 0) for curve in found)):
        notes.append(words("peaks_more", count=n_more))
    return Topic("peaks", _title("peaks", curves, words), records, [*notes, *_held(curves, words)])


def steps(found: Mapping[Curve, Sequence[Step]], curves: Sequence[Curve], words: Words) -> Topic:
    records = [{"curve": curve.label, **vars(each)} for curve, own in found.items() for each in own]
    notes = [words("steps_help" if records else "steps_none"), *_held(curves, words)]
    return Topic("steps", _title("steps", curves, words), records, notes)


def areas(curves: Sequence[Curve], start: Any, end: Any, words: Words, level: float) -> Topic:
    records = []
    for curve in curves:
        area = curve.section.integral(curve.section.place(start), curve.section.place(end), level)
        records.append({"curve": curve.label, "area": area, "note": area.note and Remark("area_beyond")})
    section = curves[0].section
    start, end = (section.column.show(section.place(each)) for each in (start, end))
    notes = [*_units(section.column, words), *_held(curves, words)]
    return Topic("area", _title("area", curves, words, start=start, end=end), records, notes)


def solutions(curve: Curve, solve: inverse.Inverse, reading: float) -> list[Record]:
    asked = {"curve": curve.label, "reading": reading}
    found: list[Record] = [
        {**asked, "found": each, "note": each.note and Remark(f"inverse_{each.note}")} for each in solve(reading)
    ]
    return found or [{**asked, "found": None, "note": solve.missed()}]


def inverses(curves: Sequence[Curve], readings: Sequence[float], words: Words, level: float) -> Topic:
    solvers = {curve: inverse.Inverse(curve.section, level) for curve in curves}
    records = [each for reading in readings for pair in solvers.items() for each in solutions(*pair, reading)]
    return Topic("inverse", _title("inverse", curves, words), records, _held(curves, words))


def limits(curves: Sequence[Curve], words: Words) -> Topic:
    records = [{"curve": curve.label, **vars(inverse.limits(curve.section))} for curve in curves]
    return Topic("limits", _title("limits", curves, words), records, [words("limits_help"), *_held(curves, words)])


def lines(models: Sequence[tuple[str, Fitted, Mapping[int, float]]], words: Words, level: float = 0.95) -> Topic:
    """Each model comes with its label, and any levels at which to take it."""
    found = [(label, model, each) for label, model, levels in models if (each := line(model, level, levels))]
    records = [{"curve": label, **record} for label, _, each in found for record in _terms(each)]
    notes = list(dict.fromkeys(_formula(each, model, words) for _, model, each in found)) or [words("line_none")]
    if found and not models[0][2] and any(len(column.levels) > 1 for column in models[0][1].inputs):
        notes.append(words("line_averaged"))
    data = [{"curve": label, **vars(each)} for label, _, each in found]
    return Topic("line", words("topic_line", target=models[0][1].target.name), records, notes, data)


def _terms(found: Line) -> list[Record]:
    records: list[Record] = [
        {"term": Remark("term_factor" if found.is_logarithmic else "term_intercept"), "value": found.intercept}
    ]
    for name, slope in found.slopes.items():
        kind = f"term_{'log_' * found.is_logarithmic}{found.scales[name]}"
        records.append({"term": Remark(kind, name=name), "value": slope})
        if kind == "term_log_reciprocal":
            energy = Estimate(*(-_GAS_CONSTANT * each for each in (slope.value, slope.upper, slope.lower)))
            records.append({"term": Remark("term_energy", name=name), "value": energy})
    return records


def _formula(found: Line, model: Fitted, words: Words) -> str:
    if len(found.slopes) > 1:
        return words("line_product" if found.is_logarithmic else "line_sum", target=model.target.name)
    ((name, scale),) = found.scales.items()
    column = next(each for each in model.inputs if each.name == name)
    start = column.show(column.low) if scale == "elapsed" else ""
    kelvin = f"({name} + {ZERO_CELSIUS})" if column.is_celsius else name
    term = {
        "linear": f"b × {name}",
        "log": f"b × ln({name})",
        "reciprocal": f"b / {kelvin}",
        "elapsed": f"b × ({name} - {start})",
    }[scale]
    right = f"a + {term}" if not found.is_logarithmic else f"a × {name}^b" if scale == "log" else f"a × exp({term})"
    return words("line_formula", target=model.target.name, right=right)


def effects(found: Sequence[Effect], model: Fitted, words: Words) -> Topic:
    records = []
    for each in found:
        column = model.inputs[each.position]
        for start, end, size in each.changes:
            note = Remark("effect_unclear") if size.lower <= 0 <= size.upper else ""
            ends = {"start": column.show(start, 4), "finish": column.show(end, 4)}
            records.append({"input": column.name, **ends, "change": size, "note": note})
    notes = [words("effects_help")] if len(model.inputs) > 1 else []
    return Topic("effects", words("topic_effects", target=target_label(model, words)), records, notes)


def best(
    model: Fitted, signs: Sequence[float], words: Words, level: float = 0.95, at: Mapping[str, Any] | None = None
) -> Topic:
    held, keys = stated_values(model, at), ["maximum" if sign > 0 else "minimum" for sign in signs]
    found = {key: optimum.optimum(model.surface, sign, level, held) for key, sign in zip(keys, signs, strict=True)}

    def setting(best: optimum.Optimum, position: int) -> Any:
        name = model.inputs[position].name
        if position in held or not model.inputs[position].span:
            return best.inputs[name]
        if name in best.agreement:
            return words("best_level", level=best.inputs[name], chance=min(best.agreement[name], 0.99))
        return Estimate(best.inputs[name], best.lower[name], best.upper[name])

    records = [
        {"input": column.name, **{key: setting(each, j) for key, each in found.items()}}
        for j, column in enumerate(model.inputs)
    ]
    name = target_label(model, words)
    records.append({"input": words("predicted_of", name=name), **{key: each.value for key, each in found.items()}})
    notes = [
        *(_outside(model, held, words) or [words("best_help")]),
        *([] if is_informative(model) else [words("verdict_none", name=name)]),
    ]
    return Topic("best", _of_curve(words("topic_best", target=name), model, words), records, notes, found)


def chance(model: Fitted, low: float, high: float, at: Mapping[str, Any], words: Words) -> Topic:
    """At the recipe that has the best chance, among those that `at` leaves open."""
    model.require_numbers()
    held = stated_values(model, at)
    recipe = optimum.likeliest(model.surface, low, high, held)
    predictive = model.predictive(points := model.encode({name: [value] for name, value in recipe.items()}))
    reading = Estimate(*np.ravel([predictive.mean, *predictive.interval(0.95)]).tolist())
    found = float(predictive.chance(low, high)[0])
    records: list[Record] = [
        {"input": column.name, "value": column.show(value, 4)}
        for column, value in zip(model.inputs, points[0], strict=True)
    ]
    records += [
        {"input": words("chance_reading"), "value": reading},
        {"input": words("chance_found"), "value": percent(found)},
    ]
    notes = [
        *([words("chance_help")] if len(at) < len(recipe) else []),
        *_outside(model, held, words),
    ]
    title = words("topic_chance", specification=specification_text(model.target.name, low, high))
    return Topic(
        "chance",
        _of_curve(title, model, words),
        records,
        notes,
        {"inputs": recipe, "chance": found, "reading": reading},
    )


def _of_curve(title: str, model: Fitted, words: Words) -> str:
    names = [*model.findings.sample[1:], *([branch_label(model, words)] if model.findings.branch else [])]
    return f"{title} ({words.join(names)})" if names else title


def specification_text(name: str, low: float, high: float) -> str:
    return (
        f"{name} >= {low:g}"
        if high == math.inf
        else f"{name} <= {high:g}"
        if low == -math.inf
        else f"{low:g} <= {name} <= {high:g}"
    )


def percent(chance: float) -> str:
    """No model is sure enough for 0 or 100%."""
    return "> 99.9%" if chance > 0.999 else "< 0.1%" if chance < 0.001 else f"{chance:.1%}"


def samples(subject: Subject) -> Topic:
    """A row for each. Means are over the range in which all were measured."""
    curves, words = subject.curves, subject.words
    column = curves[0].section.column
    low, high = max(each.section.column.low for each in curves), min(each.section.column.high for each in curves)
    means = [_mean(each, low, high) for each in curves] if low < high else [None] * len(curves)
    records = []
    for curve, mean in zip(curves, means, strict=True):
        top, scores = optimum.optimum(curve.model.surface, 1.0, 0.95, {}), curve.model.cv
        place = Estimate(*(each[column.name] for each in (top.inputs, top.lower, top.upper)))
        record = {
            "curve": curve.label,
            "rows": curve.model.n_rows,
            "rmse": scores.rmse,
            "r2": scores.r2,
        }
        gap = mean and means[0] and curve is not curves[0] and mean.less(means[0])
        records.append({**record, "highest": top.value, "highest_at": place, "mean": mean, "difference": gap or None})
    notes = [
        words(
            "samples_help", name=column.name, low=column.show(low, 4), high=column.show(high, 4), first=curves[0].label
        )
    ]
    return Topic(
        "samples", words("topic_samples", name=curves[0].model.findings.sample[0]), records, notes if low < high else []
    )


def _mean(curve: Curve, low: float, high: float) -> Estimate:
    area = curve.section.integral(low, high, 0.95)
    return Estimate(*(np.array([area.value, area.lower, area.upper]) / (high - low)).tolist())
