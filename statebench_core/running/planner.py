"""From a study and a model's name to the plan of each round, and the run that they go into. It writes nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from statebench_core.formats.asking.modes import GENERATE, Mode, parse_mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.hashing import digest
from statebench_core.models.base import Channel, Model
from statebench_core.models.keys import redact
from statebench_core.models.pricing import find_tariff
from statebench_core.running.calls.ledger import Ledger
from statebench_core.running.forecast import forecast
from statebench_core.running.lookup import find_model
from statebench_core.running.naming import choose_run, default_name, plan_label, request_id, with_line
from statebench_core.running.plan import Plan, plan_round
from statebench_core.running.reuse.start import Start
from statebench_core.running.rounds import Progress, Quote, Round, Subject, Work
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.settings import part_of
from statebench_core.store.run import STOPPED, Account, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial, to_json


class Planner:
    def __init__(
        self,
        orders: Sequence[Order],
        work: Work,
        store: Store,
        ledger: Ledger,
        channel: Channel,
        start: Start,
        command: str = "",
    ) -> None:
        self._orders, self._work, self._command = orders, work, command
        self._store, self._ledger, self._channel = store, ledger, channel
        self._run: Run | None = None
        self.subjects = list(map(self._ready, work.orders(orders)))
        self._start = start
        start.watch(self.subjects)

    def _ready(self, order: Order) -> Subject:
        """Learn all about a model that planning needs."""
        self._channel.status = f"Getting {order.name} ready"
        settings = order.settings
        model = find_model(order.model, settings) if isinstance(order.model, str) else order.model
        mode = self._work.mode_for(model, settings) or parse_mode(settings.mode or _usual_mode(model, settings))
        model.connect(mode, self._channel)
        tariff = find_tariff(model, settings.price)
        if tariff and settings.budget is not None:
            for usage in self._store.usage(model.name):
                if usage.setup.settings == to_json(model.settings(mode)):
                    tariff.note_earlier(usage.calls, usage.output_tokens)
        return Subject(model, mode, settings, tariff)

    def plans(
        self, answers: Callable[[], list[Trial]] = list, check: Callable[[Round], None] = lambda round: None
    ) -> Iterator[tuple[Round, Plan]]:
        """`answers` gives the trials of the latest round. `check` may refuse a round before it is planned."""
        work, ledger = self._work, self._ledger

        def stored() -> list[Trial]:
            trials = list(self._store.trials(self._run.run_id)) if self._run else []
            self._start.will_reuse([trial.call_key for trial in trials if trial.call])
            return trials

        self._progress = Progress(
            self.subjects, ledger.limit, lambda: ledger.counted, answers, stored, self._quote, ledger.reached
        )
        if identity := work.identity([subject.setup() for subject in self.subjects]):
            self._choose_run(digest(identity, work.label), work.label, "")
        notes = work.notes(self._progress)
        for round in work.rounds(self._progress):
            check(round)
            subject = self.subjects[round.subject]
            reuses = not self._start.is_known_to_have_changed(subject)
            plan = plan_round(subject, round.batches, self._store, self._channel, reuses)
            if not self._run and work.label:
                self._choose_run(digest(plan.run_id, work.label), work.label, "")
            elif not self._run:
                self._choose_run(plan.run_id, plan_label(plan), plan.command)
            plan.earlier = ledger.earlier if reuses else Account()
            plan.subjects, plan.whole_run = self.subjects, ledger.whole_run
            plan.notes |= notes
            self._start.add_checks_to(plan)
            yield round, plan

    def with_forecast(self, plan: Plan) -> Plan:
        """Apart from the rest of a plan, since it reads the store and only a plan that is shown needs it."""
        if plan.tariff and plan.new:
            plan.forecast = forecast(plan.model, plan.tariff, plan.priced_calls, self._store)
        return plan

    def _quote(self, round: Round) -> Quote:
        plan = plan_round(self.subjects[round.subject], round.batches, self._store, self._channel)
        return Quote(plan.new, plan.most_cost, plan.least_room)

    def _choose_run(self, identity: str, label: str, command: str) -> None:
        name, command = default_name(self.subjects, label), redact(self._command or command)
        self._run = choose_run(self._store.runs(), identity, name, self.subjects[0], command)
        self.read_ledger()

    def read_ledger(self) -> None:
        if self._run and self._run.run_id == self._ledger.run_id:
            # The stored ledger already holds this start's own spending, which must not count twice.
            return
        stored = self._run and self._store.run(self._run.run_id)
        self._ledger.earlier = stored.account if stored else Account()

    def run(self, planned: int) -> Run:
        """The run as it is stored. It counts as stopped until it ends, which leaves it right after a crash."""
        assert self._run
        options = {
            "options": self._work.stored_options(),
            "setups": [subject.setup().row for subject in self.subjects],
            "planned": planned,
            "started_at": self._start.time,
            "facts": self._work.facts(self._progress),
        }
        requests = with_line(self._run.requests, request_id(self._orders, self._work))
        return replace(self._run, study=self._work.name, options=to_json(options), requests=requests, ending=STOPPED)


def _usual_mode(model: Model, settings: RunSettings) -> Mode:
    """The model's first, unless that gets no reply and a setting such as --stepwise needs one."""
    first = model.modes[0]
    must_write = not first.has_reply and part_of(settings, Protocol).needs_a_reply
    return GENERATE if must_write and GENERATE in model.modes else first
