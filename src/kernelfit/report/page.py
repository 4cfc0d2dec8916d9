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
from kernelfit.report.results import Results, reading, skipped_rows, summary, tiles, trust
from kernelfit.report.subject import Subject
from kernelfit.words import Words

_SKIPPED_ROWS = 200


@cache
def _templates() -> Environment:
    return Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def data_address(picture: Figure | bytes) -> str:
    content = picture if isinstance(picture, bytes) else style.render(picture, "png", dpi=140)
    return "data:image/png;base64," + base64.b64encode(content).decode()


def report(results: Results, fit_pictures: Sequence[bytes] = ()) -> str:
    """The figures of the fit may have been drawn already."""
    words = results.words
    fit_pictures = fit_pictures or [style.render(figures.fit_figure(each), "png") for each in results.subjects]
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
    return {
        "model": model,
        "is_poor": not all(each.cv.beats_the_mean for each in subject.models),
        "trust": trust(subject),
        "cautions": results.cautions(subject),
        "tiles": tiles(model, words),
        "topics": results.topics[subject],
        "fit": data_address(picture),
        "importance": is_table and dict(islice(model.importance.items(), verdict.MANY_INPUTS)),
        **dict.fromkeys(("effects", "contour", "parity")),
        **{name: data_address(each) for name, each in figures.further_figures(subject).items()},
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
