"""One start of a run, as against what was stored before it."""

from collections.abc import Sequence

from statebench_core.models.pricing import dollars
from statebench_core.running.plan import Plan, made_when
from statebench_core.running.reuse.server_check import ServerChanged, ServerCheck
from statebench_core.running.rounds import Subject
from statebench_core.store.condition import Setup
from statebench_core.store.store import Store
from statebench_core.store.trial import precise_now

_CONSEQUENCE = "kept under a dated variant, and everything is asked again"


class Start:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.time = precise_now()
        self._newest_call = store.servers.newest_call()
        self._checks: dict[Setup, ServerCheck] = {}
        self.changes: list[str] = []
        """A sentence for each server that turned out to have another model."""

    @property
    def checks(self) -> list[ServerCheck]:
        return list(self._checks.values())

    def watch(self, subjects: Sequence[Subject]) -> None:
        """A variant is the user's own word on what is behind the name, so it needs no check."""
        for subject in subjects:
            if subject.model.statement is not None and not subject.settings.variant:
                self._checks.setdefault(subject.setup(), ServerCheck(subject, self._store, self._newest_call))

    def is_known_to_have_changed(self, subject: Subject) -> bool:
        return any(check.restated for check in self.checks if check.subject.setup() == subject.setup())

    def will_reuse(self, call_keys: Sequence[str]) -> None:
        for check in self.checks:
            check.will_reuse(call_keys)

    def add_checks_to(self, plan: Plan) -> None:
        self.will_reuse(plan.stored_keys)
        said = []
        for check in self.checks:
            if plan.resumes_conversations and check.server.model == plan.model.name:
                check.will_reuse_turns()
            name = check.server.model
            if check.restated:
                said.append(f"Another model is behind {name}: {check.restated}. Its old trials will be {_CONSEQUENCE}.")
            elif calls := check.most_calls:
                cost = check.most_cost
                plan.check_calls += calls
                plan.check_cost += cost
                plan.check_asks_first |= bool(cost) or check.subject.model.asks_first
                said.append(
                    f"Up to {calls} calls{f', for at most {dollars(cost)},' if cost else ''} first put stored problems "
                    f"to {name} anew. If another model is there now, the old trials are {_CONSEQUENCE}."
                )
        if plan.check_calls and plan.stored_days:
            said.append(f"The stored replies were made {made_when(plan.stored_days)}.")
        if said:
            plan.notes["Server check"] = " ".join(said)

    def set_aside(self, change: ServerChanged) -> None:
        """Move the old model's trials out of the way of the new one's."""
        variant = self._store.servers.supersede(change.server, self._newest_call)
        self._checks = {setup: check for setup, check in self._checks.items() if check.server != change.server}
        self.changes.append(
            f"Another model is behind {change.server.model}: {change}. Its old trials are kept under the variant "
            f"“{variant}”, and none of them is used here."
        )
