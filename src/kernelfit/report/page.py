"""report.html, and the view of a model in a notebook."""

import base64
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from kernelfit.model.fitted import Fitted
from kernelfit.report import figures, style, verdict
from kernelfit.report.results import Results, reading, skipped_rows
from kernelfit.words import Words
from kernelfit.words.numbers import r_squared, significant

_SKIPPED_ROWS = 200


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"significant": significant, "r_squared": r_squared}
    return environment


def data_address(picture: Figure | bytes) -> str:
    content = picture if isinstance(picture, bytes) else style.render(picture, "png", dpi=140)
    return "data:image/png;base64," + base64.b64encode(content).decode()


def report(results: Results, fit_pictures: Sequence[bytes]) -> str:
    words = results.words
    return (
        _templates()
        .get_template("report.html")
        .render(
            words=words,
            sections=[_section(results, *pair) for pair in zip(results.models, fit_pictures, strict=True)],
            reading=reading(results.table, words),
            skipped=skipped_rows(results.table, words, _SKIPPED_ROWS),
        )
    )


def notebook_view(model: Fitted, words: Words) -> str:
    picture = data_address(figures.fit_figure(model, words))
    return _templates().get_template("notebook.html").render(lines=verdict.sentences(model, words), picture=picture)


def _section(results: Results, model: Fitted, picture: bytes) -> dict[str, Any]:
    words, several = results.words, len(model.inputs) > 1
    varying = len(figures.leading_inputs(model)) if several and not verdict.is_spread(model) else 0
    return {
        "model": model,
        "trust": verdict.trust(model, words),
        "structure": verdict.structure(model, words),
        "cautions": verdict.cautions(model, words, results.table.rows),
        "fit": data_address(picture),
        "parity": None if several else data_address(figures.parity_figure(model, words)),
        "ranking": verdict.ranking_table(model.ranking, words),
        "importance": dict(islice(model.importance.items(), verdict.MANY_INPUTS if varying else 0)),
        "effects": varying and data_address(figures.effects_figure(model)),
        "contour": varying > 1 and data_address(figures.contour_figure(model)),
        "facts": [(key, f"{value:.6g}" if isinstance(value, float) else value) for key, value in results.facts(model)],
    }
