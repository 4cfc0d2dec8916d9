"""Headings, sentences and tables."""

from collections.abc import Iterable, Sequence

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from kernelfit.report import results
from kernelfit.report.topic import Topic
from kernelfit.tables.table import Table
from kernelfit.words import Words

_ROWS_ON_A_PAGE, _SKIPPED_ROWS = 15, 10


def heading(text: str, level: int = 2) -> TextElement:
    return TextElement(tag=f"h{level}", text=text)


def note(*sentences: str) -> ui.label:
    return ui.label(" ".join(sentences)).classes("help")


def cautions(sentences: Iterable[str]) -> None:
    for each in sentences:
        ui.label(each).classes("caution")


def about_reading(table: Table, words: Words) -> list[str]:
    """What was read, and any rows that were not."""
    skipped = [words("skip_heading", count=len(table.skipped)), *results.skipped_rows(table, words, _SKIPPED_ROWS)]
    return [" ".join(results.reading(table, words)), *([" / ".join(skipped)] if table.skipped else [])]


def reading(paragraphs: Sequence[str]) -> None:
    for each in paragraphs:
        note(each).classes("reading")


def table(header: Sequence[str], rows: Sequence[Sequence[str]], page: int = _ROWS_ON_A_PAGE) -> ui.table:
    columns = [{"name": f"c{j}", "field": f"c{j}", "label": title, "align": "left"} for j, title in enumerate(header)]
    records = [{"id": i, **{f"c{j}": cell for j, cell in enumerate(row)}} for i, row in enumerate(rows)]
    shown = ui.table(columns=columns, rows=records, pagination=page if len(rows) > page else None)
    return shown.props("dense flat bordered").classes("wrapped")


def first_rows(shown: int, rows: int, words: Words) -> None:
    """Says so, if only the first rows are shown."""
    if rows > shown:
        note(words("app_first_rows", shown=shown, rows=rows))


def topics(found: Sequence[Topic], words: Words, level: float = 0.95) -> None:
    for topic in found:
        with ui.element().classes(f"part topic-{topic.key}"):
            heading(topic.title, 3)
            if topic.records:
                table(topic.header(words), topic.rows(words))
            note(*topic.notes, words("answer_intervals", level=level) if topic is found[-1] else "")


def picture(address: str, description: str, classes: str = "w-full") -> None:
    ui.element("img").classes(classes).props.update(src=address, alt=description)
