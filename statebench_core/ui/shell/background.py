"""Long work that belongs to the server and not to a tab, so that a reload or a rerun loses nothing."""

from abc import ABC, abstractmethod
from pathlib import Path
from threading import Lock, Thread
from typing import Self

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.locations import home
from statebench_core.models.base import Channel, Stopped
from statebench_core.ui.shell.display import plain

_starting = Lock()


@st.cache_resource(show_spinner=False)
def _latest() -> dict[tuple[str, Path], "Background"]:
    return {}


class Background(ABC):
    """One of each kind runs at a time for a data folder, and every tab sees it."""

    def __init__(self) -> None:
        self.channel = Channel()
        self.failure = ""
        self._thread = Thread(target=self._run, daemon=True)

    @abstractmethod
    def work(self) -> None:
        """Runs on a thread of its own, and raises `Stopped` when the channel says so."""

    @abstractmethod
    def standing(self) -> tuple[float, str]:
        """The share that is done, and the same in words."""

    @abstractmethod
    def show_ending(self) -> None:
        """What came of work that finished or was stopped."""

    @classmethod
    def latest(cls) -> Self | None:
        found = _latest().get((cls.__name__, home()))
        return found if isinstance(found, cls) else None

    @classmethod
    def is_busy(cls) -> bool:
        latest = cls.latest()
        return bool(latest and latest._thread.is_alive())

    def start(self) -> None:
        with _starting:
            if not self.is_busy():
                _latest()[type(self).__name__, home()] = self
                self._thread.start()

    def _run(self) -> None:
        try:
            self.work()
        except Stopped:
            pass
        except WorkbenchError as error:
            self.failure = str(error)
        except Exception as error:
            self.failure = f"The work stopped on an unexpected {type(error).__name__}: {error}"

    def watch(self, every_seconds: float) -> None:
        is_running = self._thread.is_alive()
        st.fragment(self.show, run_every=every_seconds if is_running else None)(is_running)

    def show(self, was_running: bool) -> None:
        if self._thread.is_alive():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.progress(*self.standing())
                st.button("Stop", on_click=self.channel.stop.set, icon=":material/stop:")
        elif was_running:
            st.rerun()
        elif self.failure:
            st.error(plain(self.failure), icon=":material/error:")
        else:
            self.show_ending()
