"""report.html, and the view of a model in a notebook."""

import base64
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from kernelfit.model.fitted import Fitted
from kernelfit.report import figures, ranking, style, verdict
from kernelfit.report.results import Results, cautions, reading, skipped_rows, summary, trust
from kernelfit.report.subject import Subject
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
            sections=[_section(results, *pair) for pair in zip(results.subjects, fit_pictures, strict=True)],
            reading=reading(results.table, words),
            skipped=skipped_rows(results.table, words, _SKIPPED_ROWS),
        )
    )


def notebook_view(models: Sequence[Fitted], words: Words) -> str:
    subject = Subject(models, words)
    picture = data_address(figures.fit_figure(subject))
    return _templates().get_template("notebook.html").render(lines=summary(subject), picture=picture)


def _section(results: Results, subject: Subject, picture: bytes) -> dict[str, Any]:
    words, model = results.words, subject.model
    is_table = len(model.inputs) > 1 and bool(subject.effects)
    has_parity = len(subject.models) == 1 and (bool(subject.curves) or len(model.inputs) == 1)
    return {
        "model": model,
        "is_poor": not all(each.cv.beats_the_mean for each in subject.models),
        "trust": trust(subject),
        "cautions": cautions(subject, results.table.rows),
        "topics": results.topics[subject],
        "fit": data_address(picture),
        "importance": is_table and dict(islice(model.importance.items(), verdict.MANY_INPUTS)),
        "effects": is_table and data_address(figures.effects_figure(subject)),
        "contour": is_table
        and len(subject.effects) > 1
        and not subject.curves
        and data_address(figures.contour_figure(model)),
        "parity": has_parity and data_address(figures.parity_figure(model, words)),
        "methods": [_method(results, each, len(subject.models) > 1) for each in subject.models],
    }


def _method(results: Results, model: Fitted, is_one_of_several: bool) -> dict[str, Any]:
    words = results.words
    return {
        "label": model.label if is_one_of_several else "",
        "sentences": verdict.method(model, words),
        "ranking": ranking.table(model, words),
        "ranking_help": ranking.explanation(model, words),
        "facts": [(key, f"{value:.6g}" if isinstance(value, float) else value) for key, value in results.facts(model)],
    }
