"""Saving a run's trials so that a store which fails halfway costs no reply.

A reply that the store turns away is set aside next to it, as an ordinary export, and the next run takes it in.
"""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

from statebench_core.errors import WorkbenchError
from statebench_core.store.database import StoreFault
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.run import YOURS, Account, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

RESERVE_BYTES = 4 * 2**20
_ENDING = ".jsonl.gz"


def _aside_folder(store_path: Path) -> Path:
    return store_path.with_name(f"{store_path.name}-unsaved")


class Saver:
    def __init__(self, store: Store, run: Run, on_fault: Callable[[], None]) -> None:
        self._store, self._run, self._on_fault = store, run, on_fault
        self._fault = ""
        self._has_trials = False
        """Until it has, another start of the same run may delete it as empty."""
        self._reserve, self._has_reserved = ExitStack(), False
        # Without this lock, every worker would wait its own half minute for a locked store.
        self._saving = Lock()
        self._waiting: dict[str, Trial] = {}
        self._setting_aside = Lock()
        self._is_aside: dict[str, bool] = {}

    def reserve_space(self) -> None:
        """Hold some of the disk, to give back if it fills. The file has no name, so a crash leaves nothing."""
        if self._store.path and not self._has_reserved:
            self._has_reserved = True
            with suppress(OSError):
                file = self._reserve.enter_context(TemporaryFile(buffering=0, dir=self._store.path.parent))  # noqa: SIM115
                # A file system that compresses would keep zeros in no space at all.
                file.write(os.urandom(RESERVE_BYTES))

    def release_space(self) -> None:
        self._reserve.close()

    def keep(self, trial: Trial) -> bool:
        """Whether the trial is in the store."""
        self._waiting[trial.trial_id] = trial
        try:
            if not (is_saved := self.write(lambda: self._store.save([(self._run, trial)], has_run=self._has_trials))):
                self._put_aside(trial)
            self._has_trials = self._has_trials or is_saved
            return is_saved
        finally:
            self._waiting.pop(trial.trial_id, None)

    def add_to_ledger(self, change: Account) -> None:
        self.write(lambda: self._store.add_to_ledger(self._run.run_id, change))

    def write(self, change: Callable[[], object]) -> bool:
        """Whether the store took the change. After its first fault, nothing more is tried."""
        with self._saving:
            if not self._fault:
                try:
                    change()
                except StoreFault as error:
                    self._fault = str(error)
                    self._on_fault()
            return not self._fault

    def set_aside_waiting(self) -> None:
        """For a program about to end while replies are still queueing for a locked store."""
        for trial in list(self._waiting.values()):
            self._put_aside(trial)

    def _put_aside(self, trial: Trial) -> None:
        with self._setting_aside:
            if (trial.call or trial.turns_so_far) and not self._is_aside.get(trial.trial_id):
                self.release_space()
                self._is_aside[trial.trial_id] = self._export(trial)

    def _export(self, trial: Trial) -> bool:
        if self._store.path:
            with suppress(WorkbenchError):
                export_trials(_aside_folder(self._store.path) / f"{trial.trial_id}{_ENDING}", [(self._run, trial)])
                return True
        return False

    @property
    def failure(self) -> str:
        """What is wrong with the store, and what became of the replies that did not reach it."""
        folder = self._store.path and _aside_folder(self._store.path)
        fates = {True: f"set aside in {folder}, for the next run to take in", False: "lost"}
        counts = Counter(list(self._is_aside.values()))
        notes = [f"{n:,} {'reply was' if n == 1 else 'replies were'} {fates[kept]}." for kept, n in counts.items()]
        return " ".join([self._fault, *notes]).strip()


def take_in_unsaved(store: Store) -> None:
    for path in sorted(_aside_folder(store.path).glob(f"*{_ENDING}")) if store.path else ():
        from statebench_core.store.exchange.importing import read_export

        try:
            store.save(list(read_export(path, YOURS)))
        except StoreFault:
            raise
        except WorkbenchError as error:
            # Another run may have taken it in meanwhile.
            if path.exists():
                raise WorkbenchError(f"{error} To go on without that reply, delete {path}.") from None
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()
