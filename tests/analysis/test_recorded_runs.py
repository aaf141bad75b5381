import orjson
import pytest

from statebench_core.analysis.results import read_frame
from statebench_core.formats.grid import Grid
from statebench_core.locations import sample_data
from statebench_core.store.recorded import bundled_runs
from statebench_core.studies.remedies.study import Remedies
from statebench_core.teaching.recorded import TITLES, recorded_run


@pytest.fixture(scope="module")
def recordings():
    from scripts.record_samples import RECORDINGS

    return RECORDINGS


def planned(work):
    if isinstance(work, Remedies):
        return len(work.grid) * (1 + len(work.remedies))
    return len(getattr(work, "walks", None) or getattr(work, "prompt", work))


def test_every_recording_is_whole_and_says_how_it_was_made(recordings):
    runs = {run.name: (run, size) for run, size in bundled_runs().runs().items()}
    for name, parts in recordings.items():
        run, size = runs[name]
        works = [part.work for part in parts()]
        assert size == sum(map(planned, works)), name
        if [type(work) for work in works] == [Grid]:
            assert run.command.endswith(works[0].flags())
        assert {"hardware", "python", "numpy"} <= set(orjson.loads(run.environment))
    assert sum(path.stat().st_size for path in sample_data().rglob("*") if path.is_file()) < 15_000_000


def test_a_title_counts_its_runs_wordings_rightly():
    counts = {"Seven wordings": 7, "Ten wordings": 10}
    promised = {name: counts[title.partition(" of ")[0]] for name, title in TITLES.items() if " wordings of " in title}
    assert promised and {name: recorded_run(name)["format"].nunique() for name in promised} == promised


@pytest.mark.slow
def test_stored_scores_are_what_todays_reader_gives():
    frame = read_frame(bundled_runs()).set_index("trial_id")
    stored = bundled_runs().table().set_index("trial_id")["outcome"].to_dict()
    assert [trial for trial in bundled_runs().trials() if trial.outcome != stored[trial.trial_id]] == []
    assert frame["scored"].all()
    assert frame["settings"][frame["model"].str.startswith("hf/")].str.contains("revision").all()


def test_recorded_prompts_can_be_rebuilt():
    samples = bundled_runs()
    for run in samples.runs():
        trial = next(samples.trials(run.run_id))
        assert trial.prompt().problem.answer == trial.answer
