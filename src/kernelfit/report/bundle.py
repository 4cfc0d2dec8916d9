"""The files that a fit writes."""

from kernelfit import progress, storage
from kernelfit.report import figures, page, style, workbook
from kernelfit.report.results import Results


def result_files(results: Results, figure_format: str = "png") -> dict[str, bytes]:
    """All are made before any is written, so that a failure leaves earlier results whole."""
    progress.report("write", 0.0)
    drawn = [figures.fit_figure(model, results.words) for model in results.models]
    pictures = [style.render(figure, "png") for figure in drawn]
    files = {"model.kfit": storage.to_bytes(results.models)}
    for number, (figure, picture) in enumerate(zip(drawn, pictures, strict=True), start=1):
        stem = "fit" if number == 1 else f"fit-{number}"
        files[f"{stem}.png"] = picture
        if figure_format != "png":
            files[f"{stem}.{figure_format}"] = style.render(figure, figure_format)
    progress.report("write", 0.3)
    files["results.xlsx"] = workbook.workbook_bytes(results)
    progress.report("write", 0.6)
    files["report.html"] = page.report(results, pictures).encode()
    return files
