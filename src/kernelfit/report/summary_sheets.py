"""The sheets of results.xlsx that are for reading: a summary that prints on one page, and the answers."""

import math
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from kernelfit.model.estimate import Estimate
from kernelfit.report import results, verdict
from kernelfit.report.chart import Chart
from kernelfit.report.spreadsheet import Book
from kernelfit.report.subject import Subject
from kernelfit.report.topic import Topic, precision_of
from kernelfit.words import Words, abridged
from kernelfit.words.numbers import r_squared

_WIDTHS, _LINE_POINTS, _A4 = (26, 90), 15, 9
_CHART_PIXELS, _CHART_ROWS = {"width": 820, "height": 340}, 18
# More would not be legible on one page.
_MOST_LINES, _LONGEST_FACT = 11, 400


def summary_sheet(
    book: Book, name: str, found: results.Results, subject: Subject, remarks: Sequence[str], chart: Chart
) -> None:
    words, model = found.words, subject.model
    parts: list[tuple[str, Sequence[Any], Any]] = [
        (words("verdict"), results.trust(subject), book.wrapped),
        (words("cautions"), found.cautions(subject), book.caution),
    ]
    for topic in found.topics[subject]:
        title, *said = topic.lines(words)
        parts.append((title, abridged([line.strip() for line in said], _MOST_LINES), book.wrapped))
    method = results.method(subject) if len(subject.models) == 1 else abridged(results.method(subject), 4)
    parts.append(
        (words("report_method"), [*method, *(note.say(words) for note in found.table.notes), *remarks], book.wrapped)
    )
    facts = found.facts(model)
    shared = [each for each in facts if each[0] in map(words, ("source", "command", "versions"))]
    for title, value in facts if len(subject.models) == 1 else shared:
        if title == words("kernel"):
            value = (
                text
                if len(text := f"{model.kernel:.4g}") <= _LONGEST_FACT or not model.ranking
                else words("see_ranking")
            )
        parts.append((title, [value], _format(book, title, value, words)))
    sheet, row = book.table(name, [verdict.target_label(model, words), ""], []), 1
    for column, width in enumerate(_WIDTHS):
        sheet.set_column(column, column, width)
    for title, lines, look in parts:
        for place, line in enumerate(lines):
            cells = "" if place else title, line
            # Only Excel fits a row to its wrapped text.
            count = max(
                math.ceil(cell_len(str(cell)) / (0.95 * width)) for cell, width in zip(cells, _WIDTHS, strict=True)
            )
            sheet.set_row(row, min(_LINE_POINTS * max(count, 1), 409))
            book.write(sheet, row, 0, cells[0], book.title)
            book.write(sheet, row, 1, line, look)
            row += 1
    chart.chart.set_size(_CHART_PIXELS)
    sheet.insert_chart(row + 1, 0, chart.chart, {"object_position": 3})
    sheet.hide_gridlines(2)
    sheet.set_paper(_A4)
    sheet.print_area(0, 0, row + _CHART_ROWS, 1)
    sheet.fit_to_pages(1, 1)


def _format(book: Book, title: str, value: object, words: Words) -> Any:
    look = {"align": "left", "valign": "top"}
    if not isinstance(value, float) or not math.isfinite(value):
        return book.wrapped
    if title in map(words, ("cv_coverage", "cv_accuracy")):
        return book.workbook.add_format({"num_format": "0%", **look})
    is_r2 = title in map(words, ("cv_r2", "cv_all_r2")) and value > -10
    return book.digits(
        value, 10.0 ** (1 - len(r_squared(value).partition(".")[2])) if is_r2 else abs(value) / 10, **look
    )


def answers_sheet(book: Book, name: str, topics: Sequence[Topic], words: Words) -> None:
    sheet, top = book.table(name, None, []), 0
    sheet.set_column(0, 0, 30)
    sheet.set_column(1, 20, 17)
    for topic in topics:
        header, rows = topic.in_columns(words)
        book.write(sheet, top, 0, topic.title, book.workbook.add_format({"bold": True, "font_size": 12}))
        for column, (title, value) in enumerate(zip(header, rows[0], strict=True)):
            book.write(sheet, top + 1, column, title, book.heading if isinstance(value, str) else book.number_heading)
        for number, (record, row) in enumerate(zip(topic.records, rows, strict=True), start=top + 2):
            estimates = [
                each for each in record.values() if isinstance(each, Estimate) and isinstance(each.value, float)
            ]
            looks = {
                end: book.digits(each.value, precision_of(each))
                for each in estimates
                for end in (each.value, each.lower, each.upper)
            }
            for column, value in enumerate(row):
                is_plain = isinstance(value, float) and math.isfinite(value) and value not in looks
                look = book.digits(value, abs(value) / 100) if is_plain else looks.get(value)
                book.write(sheet, number, column, value, look)
        top += 2 + len(rows)
        for note in topic.notes:
            book.write(sheet, top, 0, note)
            top += 1
        top += 1
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
