"""The widget behind `explore`. Models answer on other threads, so the kernel stays free."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import RLock, Thread
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from statebench_core.analysis.results import Results
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import values_for
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.typed.program import edited_program, render_elsewhere
from statebench_core.notebook.displays import styled
from statebench_core.output import whole_file
from statebench_core.poking.board import Answer, Board
from statebench_core.poking.pokes import as_a_poke, history, in_every_format
from statebench_core.poking.purse import Purse
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.running.run_settings import Order
from statebench_core.running.runner import Job
from statebench_core.store.condition import plain_names
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence
from statebench_core.studies.shrink.finding import ShrinkFinding
from statebench_core.studies.shrink.study import Shrink
from statebench_core.studies.study import Study
from statebench_core.studies.sweep.study import Sweep
from statebench_core.teaching.grid import HOW_THEY_WERE_ASKED, grid_models
from statebench_core.views.bug_report import bug_report
from statebench_core.views.charts.board import DESCRIPTION, board_chart
from statebench_core.views.downloads import spec_svg
from statebench_core.views.html.board import answers_table, describe_point, history_rows
from statebench_core.views.html.markup import folded, note, picture, tag
from statebench_core.views.html.trial import answer_card
from statebench_core.views.plain_words import TIER_NAMES

_WRAPPING = {"flex_flow": "row wrap", "align_items": "center"}


class Explorer(widgets.VBox):  # type: ignore[misc]
    def __init__(self, spec: Spec, format: Format, order: Order | None, store: str | Path | None) -> None:
        self._spec, self._order, self._store = spec, order, Store(store)
        self._results, self._drawing, self._is_showing = Results(self._store), RLock(), False
        budget = order and order.settings.budget
        self._purse = None if budget is None else Purse(budget)
        self._job: Job | None = None
        self._shrunk: ShrinkFinding | None = None
        self._format = format
        self._make_controls()
        super().__init__(self._layout())
        self._show(self._generated())

    @property
    def prompt(self) -> Prompt:
        return self._board.prompt

    @property
    def trial(self) -> Trial | None:
        """The model's answer to `prompt`, once it has been asked."""
        own = (answer.trial for answer in self._board.answers if not answer.is_recorded)
        return next((trial for trial in own if self._order and trial.model == self._order.name), None)

    def _button(self, label: str, action: Callable[[], None], **options: Any) -> widgets.Button:
        button = widgets.Button(description=label, layout={"width": "auto"}, **options)
        button.on_click(lambda _: self._explained(action))
        return button

    def _on_change(self, control: widgets.ValueWidget, action: Callable[[], None]) -> None:
        control.observe(lambda _: None if self._is_showing else self._explained(action), "value")

    def _make_controls(self) -> None:
        spec, narrow = self._spec, {"continuous_update": False, "layout": {"width": "260px"}}
        tiers = [(name, tier) for tier, name in TIER_NAMES.items()]
        self._tier = widgets.ToggleButtons(options=tiers, value=spec.tier, style={"button_width": "auto"})
        counts, lengths = {2, 4, 8, 16, spec.variables}, {*(2**power for power in range(13)), spec.length}
        self._variables = widgets.SelectionSlider(
            options=sorted(counts), value=spec.variables, description="Variables", **narrow
        )
        self._length = widgets.SelectionSlider(
            options=sorted(lengths), value=spec.length, description="Length", **narrow
        )
        formats = {name: load_format(name) for name in BUILTIN_FORMATS} | {self._format.name: self._format}
        self._formats = widgets.Dropdown(options=list(formats.items()), value=self._format, description="Format")
        self._text = widgets.Textarea(continuous_update=False, rows=15, layout={"width": "38%"})
        self._history = widgets.Dropdown(description="History", layout={"width": "60%"})
        self._answers, self._reply, self._status = widgets.HTML(layout={"width": "60%"}), widgets.HTML(), widgets.HTML()
        self._verdicts = widgets.HBox(layout=_WRAPPING)
        for control in (self._tier, self._variables, self._length):
            self._on_change(control, lambda: self._show(self._generated()))
        self._on_change(self._formats, self._reword)
        self._on_change(
            self._text, lambda: self._show(edited_program(self._text.value, self.prompt.format), is_typed=True)
        )
        self._on_change(self._history, lambda: self._open(self._history.value))
        self._ask = self._button("Ask", lambda: self._start(Sweep([self.prompt])), button_style="primary")
        self._ask_all = self._button("In every format", lambda: self._start(Sweep(in_every_format(self.prompt))))
        self._shrink = self._button(Shrink.button, lambda: self._start(Shrink(self.prompt)))
        self._stop = self._button("Stop", lambda: self._job.stop() if self._job else None)
        self._save = self._button("Save a bug report", self._save_report)

    def _layout(self) -> list[widgets.Widget]:
        asking = [self._ask, self._ask_all, self._shrink, self._stop] if self._order else []
        return [
            widgets.HBox([self._tier, self._variables, self._length, self._formats], layout=_WRAPPING),
            widgets.HBox([self._text, self._answers], layout={"justify_content": "space-between"}),
            widgets.HBox([*asking, self._save, *[self._history] * bool(self._order)], layout=_WRAPPING),
            self._verdicts,
            self._status,
            self._reply,
        ]

    def _say(self, text: str) -> None:
        budget = f"Budget: {self._purse.text}." if self._purse else ""
        self._status.value = styled(tag("div", f"{text} {budget}".strip()))

    def _explained(self, action: Callable[[], None]) -> None:
        """An error in a widget's callback would reach only Jupyter's log."""
        try:
            self._say("")
            action()
        except WorkbenchError as error:
            self._say(str(error))

    def _generated(self) -> Prompt:
        format, size = self._formats.value, {"variables": self._variables.value, "length": self._length.value}
        spec = replace(self._spec, tier=self._tier.value, values=values_for([format], self._spec.values), **size)
        return render(make_problem(spec), format)

    def _reword(self) -> None:
        problem = self.prompt.problem
        self._show(render_elsewhere(problem, self._formats.value) if problem.is_typed else self._generated())

    def _open(self, trial: Trial | None) -> None:
        if trial:
            self._show(trial.prompt(), Answer(plain_names([trial.condition.setup])[0], trial, False))

    def _show(self, prompt: Prompt, opened: Answer | None = None, is_typed: bool = False) -> None:
        """A text that `is_typed` stays in the box as it was typed."""
        with self._drawing:
            board = self._board = Board(prompt, self._results, opened)
            self._is_showing = True
            try:
                if not is_typed:
                    self._text.value = prompt.prefix
                if self._order:
                    pokes = history(self._store)
                    labels = (" · ".join(list(row.values())[:4])[:110] for row in history_rows(pokes))
                    self._history.options = [("Bring back a poke", None), *zip(labels, pokes, strict=True)]
            finally:
                self._is_showing = False
            self._answers.value = styled(answers_table(board), note(_remark(board)), _curves(board))
            self._reply.value = (
                styled(folded("The reply", answer_card(board.answers[0].trial))) if board.answers else ""
            )
            self._verdicts.children = [self._verdict_button(answer.trial) for answer in board.by_format]
            self._enable_buttons()

    def _verdict_button(self, trial: Trial) -> widgets.Button:
        sign, style = {"correct": ("✓", "info"), "wrong": ("✗", "danger")}.get(trial.outcome, (trial.outcome, ""))
        return self._button(f"{sign} {trial.format.name}", lambda: self._open(trial), button_style=style)

    def _enable_buttons(self) -> None:
        is_busy = self._job is not None
        self._ask.disabled = self._ask_all.disabled = is_busy
        self._shrink.disabled, self._save.disabled = is_busy or not self._board.failure, not self._board.failure
        self._stop.disabled = not is_busy

    def _start(self, study: Study) -> None:
        if self._job or not self._order:
            return
        model, settings = self._order if isinstance(study, Shrink) else as_a_poke(self._order)
        self._job = Job(model, study, self._store, settings, whole_run=False).start()
        self._enable_buttons()
        Thread(target=self._explained, args=(self._see_through,), daemon=True).start()

    def _see_through(self) -> None:
        job, asked = self._job, self.prompt
        assert job
        try:
            while not job.wait(0.1).finished:
                if job.is_waiting:
                    self._consent(job)
                self._say(job.standing().text or f"Asking {job.title}: {job.done:,} answered.")
        finally:
            self._job = None
            self._show(self.prompt, is_typed=True)
        self._say(" ".join([job.failure, *job.warnings()]))
        if job.run and job.done and isinstance(finding := Evidence.of_job(job).finding, ShrinkFinding):
            self._shrunk = finding
            if self.prompt is asked:
                self._open(finding.smallest)
            self._say(f"{finding.sentence} {job.failure}")

    def _consent(self, job: Job) -> None:
        """In Python, giving a budget is the consent."""
        if not (self._purse and self._purse.can_cover(job)):
            job.stop()
            raise WorkbenchError(
                "This model may cost money. Give the most to spend, as in sb.explore(model, budget=1)."
            )
        self._purse.cover(job)

    def _save_report(self) -> None:
        """Into the working folder, under a name that no file has yet."""
        if not (trial := self._board.failure):
            return
        is_shrunk = self._shrunk and self._shrunk.smallest and self._shrunk.smallest.trial_id == trial.trial_id
        remark = self._shrunk.answer if self._shrunk and is_shrunk else ""
        path = next(path for number in count(1) if not (path := Path(f"bug-report-{number}.md")).exists())
        with whole_file(path) as file:
            file.write(bug_report(trial, remark, path.name).encode())
        self._say(f"Wrote {path}.")


def _remark(board: Board) -> str:
    if nearest := board.nearest_recorded:
        return (
            f"No model was recorded on this problem. The nearest that was is a simple one: {describe_point(nearest)}."
        )
    return "A program of your own lies on no curve." if board.prompt.problem.is_typed else HOW_THEY_WERE_ASKED


def _curves(board: Board) -> Markup:
    if board.points.empty:
        return Markup()
    chart = board_chart(board.points, board.prompt.problem.length, grid_models(), is_clickable=False)
    return picture(spec_svg(chart | {"width": 520}), DESCRIPTION)
