import time

import pytest

from statebench_core.locations import home
from statebench_core.ui.shell import workspace as session


@pytest.fixture
def settle():
    """Wait for the page's background runs, then draw it again."""

    def wait(app):
        is_demo = session.is_demo()
        space = session._visitors(app.session_state["visitor"]) if is_demo else session._shared(home() / "store.sqlite")
        deadline = time.monotonic() + 120
        while any(started.active for started in space.started):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        app.run()
        assert not app.exception
        return app

    return wait
