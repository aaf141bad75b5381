import time

import pytest

from statebench_core.locations import home
from statebench_core.ui.shell import workspace as session


@pytest.fixture
def settle():
    """Wait for the page's background runs, then draw it again."""

    def wait(app):
        space = app.session_state["workspace"] if session.is_demo() else session._shared(home() / "store.sqlite")
        deadline = time.monotonic() + 120
        while any(job.active for _, jobs in space.jobs.values() for job in jobs):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        app.run()
        assert not app.exception
        return app

    return wait
