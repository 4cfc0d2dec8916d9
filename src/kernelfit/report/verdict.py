"""A model in plain words: how far to trust it, what it is, and what was done to get it."""

from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.kernels import Category, Constant, Family, Kernel, Linear, Periodic, Polynomial, Radial
from kernelfit.model.columns import Column
from kernelfit.model.fitted import Candidate, Fitted
from kernelfit.report.numbers import r_squared, significant
from kernelfit.solvers.planner import APPROXIMATE
from kernelfit.words import Words

_SECONDS = {"year": 365.25 * 86400, "day": 86400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}
_LISTED_ROWS = 10


def sentences(model: Fitted, words: Words, row_numbers: Indices | None = None) -> list[str]:
    """The verdict first. Suspect rows are named by `row_numbers`, or else counted from 0."""
    return [*trust(model, words), *structure(model, words), *cautions(model, words, row_numbers)]


def trust(model: Fitted, words: Words) -> list[str]:
    scores, name = model.cv, model.target.name
    if not model.target.span:
        return [words("verdict_constant", name=name)]
    grade = (
        "none" if not scores.beats_the_mean else "good" if scores.r2 >= 0.9 else "fair" if scores.r2 >= 0.5 else "weak"
    )
    return [
        words(f"verdict_{grade}", name=name),
        words(
            "verdict_error",
            rmse=significant(scores.rmse),
            error=significant(scores.rmse_error, 2),
            r2=r_squared(scores.r2),
        ),
        words("verdict_coverage" if scores.coverage >= 0.85 else "verdict_narrow", coverage=scores.coverage),
    ]


def structure(model: Fitted, words: Words) -> list[str]:
    if not model.ranking:
        return [words("model_plain")]
    leader, members = model.ranking[0], len(model.blend.members)
    found = [words("model_is", shape=describe(model.kernel, model.inputs, words))]
    found += [words(f"scale_{leader.transform}")] if leader.transform != "identity" else []
    found += [words("model_warped")] if leader.warped else []
    found += [words("model_varying")] if leader.varying_noise else []
    found += [words("model_blend", count=members, weight=leader.weight)] if members > 1 else []
    if len(model.inputs) > 1 and model.cv.beats_the_mean:
        shares = [f"{name} ({share:.0%})" for name, share in model.importance.items() if share >= 0.01]
        found.append(words("model_inputs", inputs=words.join(shares[:8])))
    return found


def cautions(model: Fitted, words: Words, row_numbers: Indices | None) -> list[str]:
    found = []
    if model.suspect_places:
        rows = [
            words(
                "suspect_row",
                row=number if row_numbers is None else row_numbers[number],
                value=model.target.show(model.measured[row]),
                expected=model.target.show(model.validation.mean[row], 3),
            )
            for row, number in zip(model.suspect_places[:_LISTED_ROWS], model.suspects, strict=False)
        ]
        found.append(words("caution_suspects", count=len(model.suspect_places), rows=words.join(rows)))
    if model.learned is not None and model.learned.distant_suspects:
        found.append(words("caution_distant", count=model.learned.distant_suspects))
    abridged = model.kept_rows is not None and len(model.points) < model.n_rows
    if model.kept_rows is not None and not abridged:
        found.append(words("caution_blanks", rows=model.n_rows, name=model.target.name))
    if (validated := int(np.isfinite(model.validation.mean).sum())) < len(model.points) and not abridged:
        found.append(words("caution_held_out", rows=validated))
    if approximate := {member.posterior.solver for member in model.blend.members} & set(APPROXIMATE):
        found.append(words("caution_approximate", solvers=words.join(sorted(approximate))))
    if model.n_rows < 10:
        found.append(words("caution_few", rows=model.n_rows))
    if model.learned is not None and model.learned.kept_positive:
        found.append(words("caution_positive"))
    if model.leader.noise.floor > 0.01 * model.ridge and model.target.span:
        found.append(words("caution_floor", floor=model.leader.noise.floor))
    return found + ([words("caution_singular")] if model.diagnostics.singular else [])


def describe(kernel: Kernel, columns: Sequence[Column], words: Words) -> str:
    """Such as "a smooth trend plus a cycle of 1.00 year"."""
    if any(len(factor.terms) > 1 for factor in kernel.factors if factor is not kernel):
        return words("shape_by_input")
    terms = [[leaf for leaf in term.leaves() if isinstance(leaf, Family)] for term in kernel.terms]
    phrases = [_term(term, columns, words, place == 0, len(terms) > 1) for place, term in enumerate(terms) if term]
    if len(phrases) > 2 and isinstance(terms[0][0], Polynomial):
        # Under a cycle, the polynomial and the slow term after it are one trend.
        phrases[:2] = [words("shape_trend")]
    return words("shape_plus").join(dict.fromkeys(phrases)) or words("shape_flat")


def candidate_label(candidate: Candidate, words: Words) -> str:
    """The kernel without its numbers, and what else sets the candidate apart."""
    extras = [words(f"tag_{candidate.transform}")] if candidate.transform != "identity" else []
    extras += [words("tag_warped")] * candidate.warped + [words("tag_varying")] * candidate.varying_noise
    return _skeleton(candidate.kernel, words) + (f" [{words.join(extras)}]" if extras else "")


def ranking_table(ranking: Sequence[Candidate], words: Words) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            candidate_label(line, words),
            f"{line.weight:.0%}" if line.weight else "-",
            f"{significant(line.rmse)} ± {significant(line.rmse_error, 2)}",
            f"{line.log_density:.2f} ± {line.log_density_error:.2f}",
        ]
        for line in ranking
    ]
    return list(map(words, ("model", "weight", "rank_rmse", "rank_density"))), rows


def _skeleton(kernel: Kernel, words: Words) -> str:
    if isinstance(kernel, Constant):
        return words("tag_flat")
    if isinstance(kernel, Family):
        marks = [f"{getattr(kernel, name):g}" for name in kernel.choices if getattr(kernel, name)]
        marks += [f"{period:.3g}" for period in kernel.parameters().get("period", ())]
        return kernel.name() + (f"({', '.join(marks)})" if marks else "")
    if len(kernel.terms) > 1:
        return " + ".join(_skeleton(term, words) for term in kernel.terms)
    if any(len(factor.terms) > 1 for factor in kernel.factors):
        return words("tag_by_input")
    return " × ".join(dict.fromkeys(_skeleton(f, words) for f in kernel.factors if not isinstance(f, Constant)))


def _term(families: list[Family], columns: Sequence[Column], words: Words, first: bool, among: bool) -> str:
    numeric = [family for family in families if not isinstance(family, Category)]
    if not numeric:
        return words("shape_categories")
    main = next((family for family in numeric if isinstance(family, Periodic)), numeric[0])
    if isinstance(main, Periodic):
        seen = [columns[j] for j in main.columns(len(columns))]
        lengths = [
            _duration(period, column, words)
            for period, column in zip(np.broadcast_to(main.parameters()["period"], len(seen)), seen, strict=True)
        ]
        named = [words("shape_in", length=each, name=column.name) for each, column in zip(lengths, seen, strict=True)]
        phrase = words(
            "shape_drifting" if len(numeric) > 1 else "shape_cycle",
            period=words.join(named if len(columns) > 1 else lengths),
        )
    elif isinstance(main, Linear):
        phrase = words("shape_linear")
    elif isinstance(main, Polynomial):
        phrase = words("shape_polynomial", degree=main.power)
    else:
        rough = isinstance(main, Radial) and getattr(main, "order", 9) < 1
        whole = (
            "shape_rough"
            if rough
            else "shape_trend"
            if among
            else "shape_curve"
            if len(columns) == 1
            else "shape_surface"
        )
        phrase = words(whole if first else "shape_local")
    return words("shape_per_category", shape=phrase) if len(numeric) < len(families) else phrase


def _duration(length: float, column: Column, words: Words) -> str:
    if column.kind == "number":
        # A column that is simply called "year" or "month" names its own unit.
        unit = column.name if column.name.lower() in (*_SECONDS, "month", "week", "年", "月", "日") else ""
        return f"{significant(length)} {unit.lower()}".strip()
    seconds = length * (86400 if column.kind == "date" else 1)
    unit = next((unit for unit, size in _SECONDS.items() if seconds > 0.9 * size), "second")
    amount = significant(seconds / _SECONDS[unit])
    return words(f"unit_{unit}", amount=amount, s="" if amount == "1.00" else "s")
