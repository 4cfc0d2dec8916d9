"""The models that were tried, with no two lines alike, and why their scores may not be the verdict's."""

from collections.abc import Sequence
from dataclasses import replace

from kernelfit.likelihoods.transform import KINDS
from kernelfit.model.findings import Candidate
from kernelfit.model.fitted import Fitted
from kernelfit.words import Words, catalogue
from kernelfit.words.numbers import significant

# Scores that are this factor apart would seem to contradict each other, if the line has that weight.
_APART, _LEADING = 1.15, 0.1


def in_order(traits: Sequence[str]) -> list[str]:
    """The target's scale comes first."""
    return sorted(traits, key=lambda trait: trait not in KINDS)


def lines(model: Fitted, words: Words) -> dict[str, Candidate]:
    """By their labels. Of those that differ only in their numbers, the best stands for all, with all their weight."""
    found: dict[str, Candidate] = {}
    for line in model.ranking:
        # A user's own component has no entry in the catalogue, and goes by its name.
        tags = [words(f"tag_{each}") if f"tag_{each}" in catalogue() else each for each in in_order(line.traits)]
        label = f"{line.kernel.label(words)} [{words.join(tags)}]" if tags else line.kernel.label(words)
        found[label] = replace(found[label], weight=found[label].weight + line.weight) if label in found else line
    return found


def table(model: Fitted, words: Words, most: int | None = None) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            label,
            f"{line.weight:.0%}" if line.weight >= 0.005 else "<1%" if line.weight else "-",
            f"{line.n_rows:,}" if line.n_rows else "-",
            f"{significant(line.rmse)} ± {significant(line.rmse_error, 2)}",
            " ± ".join(
                f"{each:.2f}" if abs(each) < 100 else f"{each:.3g}"
                for each in (line.log_density, line.log_density_error)
            ),
        ]
        for label, line in list(lines(model, words).items())[:most]
    ]
    return list(map(words, ("model", "weight", "rows", "rank_rmse", "rank_density"))), rows


def explanation(model: Fitted, words: Words) -> list[str]:
    found, verdict = [words("report_ranking_help")], model.cv.rmse
    kept = [line for line in model.ranking if line.weight >= _LEADING] or model.ranking[:1]
    if apart := [line for line in kept if not verdict / _APART <= line.rmse <= verdict * _APART]:
        line = apart[0]
        if model.parts or model.findings.known_recipes:
            reason = words("ranking_part")
        elif line.rmse < verdict:
            reason = words("ranking_flattered")
        elif 0 < line.n_rows < 0.9 * model.n_rows:
            reason = words("ranking_fewer", rows=line.n_rows, total=model.n_rows)
        else:
            reason = words("ranking_alone")
        found.append(words("ranking_apart", rmse=significant(line.rmse), verdict=significant(verdict), reason=reason))
    return found
