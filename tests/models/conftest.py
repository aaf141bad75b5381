import pytest

from tests.models.stand_in import StandIn


@pytest.fixture
def server(monkeypatch):
    """A stand-in to which every SDK and default address leads. Retries come without their wait."""
    monkeypatch.setattr("statebench_core.runs.caller.FIRST_BACKOFF_SECONDS", 0.0)
    with StandIn() as stand_in:
        stand_in.redirect(monkeypatch)
        yield stand_in
