"""What may be stated about the model. All of it may be left alone."""

from dataclasses import replace
from functools import partial

from kernelfit.app.state.fits import TYPED_KERNEL
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls, texts
from kernelfit.report.explorer import EXHIBITS
from kernelfit.solvers.planner import SOLVERS


def show(view: View) -> None:
    words = view.words
    form = Value(
        lambda: view.workspace.opened.form,
        lambda own: view.workspace.changed(setup=replace(view.workspace.opened, form=own)),
    )
    value = partial(controls.field_of, form)

    def text(name: str, example: str = "", width: str = "w-36") -> None:
        controls.text(view, words(f"option_{name}"), value(name), width, example)

    def choice(name: str, options: list[str]) -> None:
        labels = {
            each: words("choice_auto" if each == "auto" else f"choice_{name}_{each or 'none'}") for each in options
        }
        controls.choice(view, words(f"option_{name}"), labels, value(name))

    def kernel_text(_: object) -> None:
        text("kernel_text", "linear + periodic(period=12)", "w-full")

    def log_scale(names: list[str]) -> None:
        controls.choices(view, words("option_log"), names, value("log"), "w-full")

    def numbers() -> list[str]:
        roles, fields = view.workspace.opened.roles, view.workspace.opened.sheet.fields
        used = {*roles.x, *roles.y} - {*roles.categories}
        return [field.name for field in fields if field.name in used and field.values.dtype.kind == "f"]

    with controls.folded(view, words("app_model"), "model"):
        texts.note(words("app_model_help"))
        with controls.line():
            text("low")
            text("high")
            view.part(numbers, log_scale, "!w-64")
            choice("monotone", ["", "increasing", "decreasing"])
            controls.switch(view, words("option_keep_all"), value("keep_all"))
        with controls.line():
            kernels = {name: words(f"choice_kernel_{name}") for name in (*EXHIBITS, TYPED_KERNEL)}
            controls.choice(view, words("kernel"), {"auto": words("choice_auto"), **kernels}, value("kernel"))
            view.optional(lambda: value("kernel").get() == TYPED_KERNEL, kernel_text, "!w-80")
            text("ridge")
            choice("likelihood", ["gaussian", "student_t"])
            controls.switch(view, words("option_plain"), value("plain"))
        with controls.line():
            choice("solver", ["auto", *SOLVERS])
            text("tolerance", "1e-6")
            text("seed", "0")
