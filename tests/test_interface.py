"""A program written against a release keeps working. Never edit or rewrite a file of these fixtures."""

import json
from pathlib import Path

import pytest

import statebench_core as sb
from tests.fixtures.write_interface import describe

RELEASES = sorted(Path(__file__).with_name("fixtures").glob("released/*.json"))
# Each with words of its upgrade step in the changelog.
BROKEN_ON_PURPOSE = {"pages: program": "`/build?program=ID`"}


@pytest.mark.slow
def test_nothing_that_was_released_has_changed_or_gone(monkeypatch):
    # Addresses are part of a call's key.
    for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    today = describe()
    released = [fact for path in RELEASES for fact in json.loads(path.read_text(encoding="utf-8")).items()]
    assert released
    gone = {f"{topic}: {item}" for topic, items in released for item in items if item not in today[topic]}
    assert gone == BROKEN_ON_PURPOSE.keys()
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert all(upgrade_step in changelog for upgrade_step in BROKEN_ON_PURPOSE.values())


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("server/tiny", '{"address":"URL/v1","max_output_tokens":32000}'),
        ("ollama/tiny", '{"address":"URL","context_window":65536,"max_output_tokens":32000,"revision":"sha256:1"}'),
    ],
)
def test_the_settings_that_key_a_servers_calls_stay_the_same(server, model, settings):
    frame = sb.run(model, sb.render(sb.problem()), base_url=server.url)
    assert frame["settings"].item() == settings.replace("URL", server.url)
