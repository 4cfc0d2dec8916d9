"""The files that a fit writes."""

import re
from pathlib import Path

from kernelfit import progress, storage
from kernelfit.report import figures, page, style, workbook
from kernelfit.report.results import Results


def file_names(n_targets: int, figure_format: str) -> list[str]:
    drawn = (name for number in range(n_targets) for name in _figure_names(number, figure_format).values())
    return ["model.kfit", *drawn, "results.xlsx", "report.html"]


def figures_in(folder: Path) -> list[Path]:
    """The files there that some fit, with other targets or another format, may have drawn."""
    return [
        path for path in folder.glob("fit*") if re.fullmatch(rf"fit(-\d+)?\.({'|'.join(style.FORMATS)})", path.name)
    ]


def result_files(results: Results, figure_format: str = "png") -> dict[str, bytes]:
    """All are made before any is written, so that a failure leaves earlier results whole."""
    progress.report("write", 0.0)
    files, pictures = {"model.kfit": storage.to_bytes(results.models)}, []
    for number, subject in enumerate(results.subjects):
        figure, names = figures.fit_figure(subject), _figure_names(number, figure_format)
        files |= {name: style.render(figure, file_format) for file_format, name in names.items()}
        pictures.append(files[names["png"]])
    progress.report("write", 0.3)
    files["results.xlsx"] = workbook.workbook_bytes(results)
    progress.report("write", 0.6)
    files["report.html"] = page.report(results, pictures).encode()
    return files


def _figure_names(number: int, figure_format: str) -> dict[str, str]:
    stem = f"fit-{number + 1}" if number else "fit"
    return {file_format: f"{stem}.{file_format}" for file_format in ("png", figure_format)}
