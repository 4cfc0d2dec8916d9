"""A model in plain words: how far to trust it, what it is, and what was done to get it."""

from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.likelihoods.transform import KINDS
from kernelfit.model.fitted import Candidate, Fitted
from kernelfit.solvers.planner import APPROXIMATE
from kernelfit.words import Words, catalogue
from kernelfit.words.numbers import r_squared, significant

_LISTED_ROWS = 10
# The R² from which each verdict is given.
_GRADES = {"good": 0.9, "fair": 0.5, "weak": 0.0}


def sentences(model: Fitted, words: Words, row_numbers: Indices | None = None) -> list[str]:
    """The verdict first. Suspect rows are named by `row_numbers`, or else counted from 0."""
    return [*trust(model, words), *structure(model, words), *cautions(model, words, row_numbers)]


def trust(model: Fitted, words: Words) -> list[str]:
    scores, name = model.cv, model.target.name
    if not model.target.span:
        return [words("verdict_constant", name=name)]
    grade = "none"
    if scores.beats_the_mean:
        grade = next(name for name, least in _GRADES.items() if scores.r2 >= least)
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
    found = [words("model_is", shape=model.kernel.describe(model.inputs, words))]
    traits = *model.leader.kernel.traits(), *model.leader.likelihood.traits()
    found += [_sentence(trait, words) for trait in _in_order(traits)]
    if len(weights := model.ensemble.weights) > 1:
        found.append(words("model_blend", count=len(weights), weight=weights[0]))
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
    if model.findings.distant_suspects:
        found.append(words("caution_distant", count=model.findings.distant_suspects))
    abridged = model.kept_rows is not None and len(model.points) < model.n_rows
    if model.kept_rows is not None and not abridged:
        found.append(words("caution_blanks", rows=model.n_rows, name=model.target.name))
    if (validated := int(np.isfinite(model.validation.mean).sum())) < len(model.points) and not abridged:
        found.append(words("caution_held_out", rows=validated))
    if approximate := {member.posterior.solver for member in model.ensemble.members} & set(APPROXIMATE):
        found.append(words("caution_approximate", solvers=words.join(sorted(approximate))))
    if model.n_rows < 10:
        found.append(words("caution_few", rows=model.n_rows))
    if model.findings.kept_positive:
        found.append(words("caution_positive"))
    if model.leader.likelihood.floor > 0.01 * model.ridge and model.target.span:
        found.append(words("caution_floor", floor=model.leader.likelihood.floor))
    if model.diagnostics.singular:
        found.append(words("caution_singular"))
    return found


def candidate_label(candidate: Candidate, words: Words) -> str:
    """The kernel without its numbers, and what else sets the candidate apart."""
    label, tags = candidate.kernel.label(words), [_tag(trait, words) for trait in _in_order(candidate.traits)]
    return f"{label} [{words.join(tags)}]" if tags else label


def _in_order(traits: Sequence[str]) -> list[str]:
    """The target's scale comes first."""
    return sorted(traits, key=lambda trait: trait not in KINDS)


def _tag(trait: str, words: Words) -> str:
    """A user's own component has no entry in the catalogue, and goes by its name."""
    return words(f"tag_{trait}") if f"tag_{trait}" in catalogue() else trait


def _sentence(trait: str, words: Words) -> str:
    return words(f"trait_{trait}") if f"trait_{trait}" in catalogue() else words("trait_other", name=trait)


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
