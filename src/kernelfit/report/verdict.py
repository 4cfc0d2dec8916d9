"""A model in plain words: how far to trust it, what it is, and what was done to get it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from kernelfit.arrays import Indices, Mask
from kernelfit.data.outcomes import Outcomes
from kernelfit.data.ties import Mixture
from kernelfit.kernels.parameters import each as listed_values
from kernelfit.model.fitted import Fitted
from kernelfit.model.validation import Scores, log_losses, score
from kernelfit.report.ranking import in_order
from kernelfit.solvers.planner import APPROXIMATE
from kernelfit.words import Words, abridged, catalogue
from kernelfit.words.numbers import r_squared, significant

_LISTED_ROWS = 10
# Past this, the inputs are too many to list.
MANY_INPUTS = 40
# A smaller factor on variances would read as 1.0 times as wide.
_NOTICEABLE = 1.1
# Of the noise's variance, from one end of an input to the other: what is worth a sentence.
_NOTABLE_LOG_RATIO = 1.0
# The R² from which each verdict is given.
_GRADES = {"good": 0.9, "fair": 0.5, "weak": 0.0}


def sentences(model: Fitted, words: Words, row_numbers: Indices | None = None) -> list[str]:
    """The verdict first. Suspect rows are named by `row_numbers`, or else counted from 0."""
    return [*trust(model, words), *cautions(model, words, row_numbers), *method(model, words)]


def grade(model: Fitted) -> str:
    scores = model.cv
    return next(name for name, least in _GRADES.items() if scores.r2 >= least) if scores.beats_the_mean else "none"


def is_informative(model: Fitted) -> bool:
    """Whether it beats the mean, at least without a few far readings."""
    return model.cv.beats_the_mean or ((calm := _without_far_readings(model)) is not None and calm.beats_the_mean)


def trust(model: Fitted, words: Words) -> list[str]:
    scores, name = model.cv, model.target.name
    if not model.target.span:
        return [words("verdict_constant", name=name)]
    if model.outcomes:
        return [words(f"verdict_{grade(model)}", name=name), *_of_chances(model, model.outcomes, words)]
    found = [
        words(f"verdict_{grade(model)}", name=name),
        words(
            "verdict_error",
            rmse=significant(scores.rmse),
            error=significant(scores.rmse_error, 2),
            r2=r_squared(scores.r2),
        ),
        words("verdict_coverage" if scores.coverage >= 0.85 else "verdict_narrow", coverage=scores.coverage),
    ]
    if (known := model.findings.known_recipes) is not None:
        along, own = model.inputs[known.along].name, known.scores
        found.append(
            words(
                "verdict_recipes",
                count=len(known.recipes),
                name=along,
                rmse=significant(own.rmse),
                r2=r_squared(own.r2),
            )
        )
    if count := len(model.suspect_places):
        found.append(
            words("verdict_all", count=count, rmse=significant(model.cv_all.rmse), r2=r_squared(model.cv_all.r2))
        )
    if (calm := _without_far_readings(model)) is not None:
        found.append(words("verdict_calm", rmse=significant(calm.rmse), r2=r_squared(calm.r2)))
    if (test := model.backtest) is not None:
        horizon = model.inputs[0].show_length(test.horizon, words)
        found.append(words("verdict_forecast", horizon=horizon, rmse=significant(test.rmse)))
        if test.widening > _NOTICEABLE:
            found.append(words("verdict_widened", coverage=test.coverage, factor=test.widening**0.5))
    return found


def _of_chances(model: Fitted, outcomes: Outcomes, words: Words) -> list[str]:
    share = model.measured.mean(keepdims=True)
    blind = {"commoner": max(share[0], 1 - share[0]), "blind_loss": log_losses(model.measured, share).mean()}
    return [
        words("verdict_outcomes", name=model.target.name, **outcomes._asdict()),
        words("verdict_chances", accuracy=model.cv.accuracy, loss=model.cv.log_loss, **blind),
    ]


def target_label(model: Fitted, words: Words) -> str:
    """What is predicted."""
    name = model.target.name
    return words("chance_of", name=name, outcome=model.outcomes.counted) if model.outcomes else name


def _without_far_readings(model: Fitted) -> Scores | None:
    """Where those few decide the scores, and every row has one."""
    held, far = model.validation, [*model.findings.wild, *model.findings.lone]
    if not far or not np.isfinite(held.mean).all() or len(model.points) < model.n_rows:
        return None
    rest = np.setdiff1d(np.flatnonzero(model.bound_sides == 0), [*far, *model.suspect_places])
    scores = score(model.measured[rest], np.array([held.mean, held.lower, held.upper])[:, rest])
    return scores if 2 * scores.rmse < model.cv.rmse else None


def method(model: Fitted, words: Words) -> list[str]:
    return [*_structure(model, words), *_treatments(model, words)]


def _structure(model: Fitted, words: Words) -> list[str]:
    if not model.ranking:
        return [words("model_plain")]
    found = [words("model_sweep", name=model.inputs[0].name)] if model.parts else _leader(model, words)
    for part in model.parts:
        said = " ".join(_leader(part, words))
        found.append(words("model_branch", branch=branch_label(part, words), rows=part.n_rows, sentences=said))
    if (direction := model.ensemble.direction) is not None:
        found.append(words("model_increasing" if direction.sign > 0 else "model_decreasing"))
    if model.findings.censored is not None:
        found.append(words("model_bounds", count=np.count_nonzero(model.findings.censored)))
    names = [column.name for column in model.inputs]
    found += [words("model_mixture", mixture=_mixture_text(each, names)) for each in model.ties.mixtures]
    found += [words("model_copy", name=names[each.column], source=names[each.source]) for each in model.ties.copies]
    if len(model.inputs) > 1 and model.cv.beats_the_mean:
        shares = [f"{name} ({share:.0%})" for name, share in model.importance.items() if share >= 0.01]
        found.append(
            words("model_spread") if is_spread(model) else words("model_inputs", inputs=words.join(shares[:8]))
        )
    return found


def is_spread(model: Fitted) -> bool:
    """Whether no few among many inputs matter by themselves, as no single wavelength does."""
    return len(model.inputs) > MANY_INPUTS and sum(list(model.importance.values())[:8]) < 1 / 2


def _mixture_text(mixture: Mixture, names: Sequence[str]) -> str:
    first, *_, last = mixture.parts
    is_short = len(mixture.parts) <= _LISTED_ROWS
    return mixture.text(names) if is_short else f"{names[first]} + … + {names[last]} = {mixture.total:g}"


def _leader(model: Fitted, words: Words) -> list[str]:
    found, column = [words("model_is", shape=model.kernel.describe(model.inputs, words))], model.inputs[0]
    found += traits(model, words)
    if cliffs := model.leader.kernel.cliffs():
        places = []
        for j, after, before in sorted(cliffs):
            own = model.inputs[j]
            places.append(words("model_cliff", name=own.name, after=own.show(after), before=own.show(before)))
        found.append(words("model_cliffs", places=places))
    if len(weights := model.ensemble.weights) > 1:
        found.append(words("model_blend", count=len(weights), weight=weights[0]))
    if step := model.findings.rounding:
        found.append(words("model_rounding", step=step))
    if jumps := model.jumps:
        listed = [
            words(
                "model_jump",
                size=f"{size:+.3g}",
                name=column.name,
                after=column.show(after),
                before=column.show(before),
            )
            for after, before, size in jumps[: _LISTED_ROWS + 1]
        ]
        found.append(words("model_jumps", jumps=abridged(listed, _LISTED_ROWS)))
    return found


def traits(model: Fitted, words: Words) -> list[str]:
    """What the leader has besides its kernel's family."""
    own = *model.leader.kernel.traits(), *model.leader.likelihood.traits()
    return list(filter(None, (_sentence(trait, model, words) for trait in in_order(own))))


def branch_label(branch: Fitted, words: Words) -> str:
    return words("branch_label", name=branch.inputs[0].name, branch=words(f"branch_{branch.findings.branch}"))


def cautions(model: Fitted, words: Words, row_numbers: Indices | None) -> list[str]:
    def listed(key: str, places: Sequence[int]) -> list[object]:
        rows = [
            words(
                key,
                row=model.rows[place] if row_numbers is None else row_numbers[model.rows[place]],
                value=model.target.show(model.measured[place]),
                expected=model.target.show(model.validation.mean[place], 3),
                name=model.inputs[0].name,
                place=model.inputs[0].show(model.points[place, 0]),
            )
            for place in places[: _LISTED_ROWS + 1]
        ]
        return abridged(rows, _LISTED_ROWS)

    found, findings = [], model.findings
    if findings.suspects:
        found.append(
            words("caution_suspects", count=len(findings.suspects), rows=listed("suspect_row", findings.suspects))
        )
    if findings.wild:
        found.append(words("caution_wild", count=len(findings.wild), rows=listed("suspect_row", findings.wild)))
    if findings.fights_direction:
        found.append(words("caution_direction"))
    if model.ensemble.hits:
        found.append(words("caution_hits", rows=listed("suspect_row", findings.lone)))
    elif findings.lone:
        found.append(words("caution_lone", rows=listed("lone_row", findings.lone)))
    if len(odd := np.flatnonzero(model.ties.broken(model.given_points))):
        found.append(words("caution_off_total", rows=listed("plain_row", odd.tolist())))
    if findings.has_specimens:
        found.append(words("caution_specimens"))
    if findings.known_recipes and findings.known_recipes.are_too_few:
        found.append(words("caution_few_recipes"))
    if findings.blanks is not None:
        found += _about_blanks(model, findings.blanks, words)
    if model.findings.distant_suspects:
        found.append(words("caution_distant", count=model.findings.distant_suspects))
    if model.n_rows < 10:
        found.append(words("caution_few", rows=model.n_rows))
    if model.diagnostics.singular:
        found.append(words("caution_singular"))
    return found


def _treatments(model: Fitted, words: Words) -> list[str]:
    """What was done on the way, and asks nothing of the reader."""
    found, findings = [], model.findings
    if findings.averages_scans:
        found.append(words("model_scans"))
    if (known := findings.known_recipes) and known.n_general_rows < model.n_rows - len(findings.suspects):
        found.append(words("model_thinned", rows=known.n_general_rows))
    if (blanks := findings.blanks) is not None:
        names = abridged([column.name for column in compress(model.inputs, blanks.sum(axis=0))], _LISTED_ROWS)
        found.append(
            words("model_blank_inputs", count=int(blanks.sum()), rows=int(blanks.any(axis=1).sum()), names=names)
        )
    is_abridged = model.kept_rows is not None and len(model.points) < model.n_rows
    if model.kept_rows is not None and not (is_abridged or findings.branch or findings.sample):
        found.append(words("model_blanks", rows=model.n_rows, name=model.target.name))
    if (validated := int(np.isfinite(model.validation.mean).sum())) < len(model.points) and not is_abridged:
        found.append(words("model_held_out", rows=validated))
    if approximate := {member.posterior.solver for member in model.ensemble.members} & set(APPROXIMATE):
        found.append(words("model_approximate", solvers=[words(f"name_{each}") for each in sorted(approximate)]))
    if model.findings.kept_positive:
        found.append(words("model_positive"))
    if model.leader.likelihood.floor > 0.01 * model.ridge and model.target.span:
        found.append(words("model_floor", floor=model.leader.likelihood.floor))
    return found


def _about_blanks(model: Fitted, blanks: Mask, words: Words) -> list[str]:
    columns, found = list(compress(model.inputs, blanks.sum(axis=0))), []
    for column in columns:
        if column.blanks_within:
            low, high = (column.show(end, 3) for end in column.blanks_within)
            found.append(words("caution_blank_range", name=column.name, low=low, high=high))
    # An amount is nearer to zero than its range is long, as a furnace's temperature is not.
    if amounts := [column.name for column in columns if column.kind == "number" and 0 < column.low < column.span]:
        found.append(words("caution_blank_zero", names=abridged(amounts, _LISTED_ROWS)))
    return found


def _sentence(trait: str, model: Fitted, words: Words) -> str:
    """Empty if the trait is too slight in every input. A user's own component goes by its name."""
    if f"trait_{trait}" not in catalogue():
        return words("trait_other", name=trait)
    names = abridged([model.inputs[j].name for j in _inputs_with(trait, model)], _LISTED_ROWS)
    return words(f"trait_{trait}", names=names) if names else ""


def _inputs_with(trait: str, model: Fitted) -> Sequence[int]:
    count, leaves, profile = len(model.inputs), list(model.leader.kernel.leaves()), model.leader.likelihood.profile
    if moving := [leaf for leaf in leaves if leaf.core is not leaf and trait in leaf.own_traits()]:
        return sorted({j for leaf in moving for j in leaf.moved_inputs(count)})
    if trait == "varying" and profile is not None:
        spans = np.array(
            [
                np.ptp(own)
                for own in np.split(listed_values(profile.logs), np.cumsum(list(map(len, profile.knots)))[:-1])
            ]
        )
        return list(compress(profile.columns, spans >= min(spans.max(), _NOTABLE_LOG_RATIO)))
    return range(count)
