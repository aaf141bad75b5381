"""Small steps that many tests share."""

from statebench_core.models.function import FunctionModel
from statebench_core.problems.spec import Spec
from statebench_core.running.lookup import find_model
from tests.models.asking import run


def record(store, model, prompts, name=None, **options):
    """Run a named model, or a function, to the end."""
    answerer = FunctionModel(model, "1") if callable(model) else find_model(model)
    job = run(answerer, prompts, store, name=name, **options)
    assert not job.failure
    return job


def flat_spec(*settings, **named):
    """A Spec, with its family's settings given beside its own."""
    return Spec.from_flat(dict(zip(["tier", "variables", "length", "values", "seed"], settings, strict=False)) | named)


def widget(elements, label):
    [found] = [element for element in elements if element.label == label]
    return found


def choose_model(app, name):
    widget(app.selectbox, "Provider").select(name.partition("/")[0]).run()
    return widget(app.selectbox, "Model").select(name)


def prompt_box(app):
    return widget(app.text_area, "The prompt: edit any line")


def page_text(app):
    """All that an AppTest page says, with Markdown's escapes taken out."""
    said = [
        element.value
        for kind in ("markdown", "caption", "subheader", "info", "warning", "error", "success", "text")
        for element in app.get(kind)
    ]
    said += [element.proto.text for element in app.get("progress")]
    return " ".join(
        [*said, *(element.proto.body for element in app.get("html") if "<style>" not in element.proto.body)]
    ).replace("\\", "")
