"""The commands of docs/paper.md, on rows in Ai2's layout, do what the page says that Ai2 did."""

import re
import shlex
from pathlib import Path

import pytest

import statebench_core as sb
from tests.datasets.ai2_rows import rendered
from tests.datasets.hub import serving_rows
from tests.models.stand_in import Script

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs" / "paper.md").read_text(encoding="utf-8")
ROWS = [rendered("integer-code", source="plain"), rendered("integer-code", source="filled", filler=True)]


@pytest.fixture
def follow(cli, monkeypatch, tmp_path):
    def run(heading, **replacements):
        block = re.search(rf"## {heading}\n.*?```console\n(.*?)```", PAGE, re.DOTALL)[1]
        for command in block.replace("\\\n", " ").splitlines():
            ran = cli(*(replacements.get(word, word) for word in shlex.split(command)[2:]))
            assert ran.code == 0, ran.err
        trials = [sb.trial(trial_id) for trial_id in sb.results()["trial_id"]]
        return sorted(trials, key=lambda trial: trial.problem_id, reverse=True)

    files = {"data/integer-code--periodic/test__tokens_under_2k-00000-of-00001.parquet": ROWS}
    with serving_rows(files, monkeypatch, tmp_path):
        yield run


def test_an_open_model(follow, tmp_path):
    from tests.models.hf.tiny import TEMPLATE, plain_score, save_network, save_tokenizer

    network, tokenizer = save_network("olmo", "olmo3"), save_tokenizer("olmo", chat_template=TEMPLATE)
    trials = follow("An open model", **{"hf/allenai/Olmo-3-1025-7B": f"hf/{tmp_path / 'olmo'}"})
    for row, trial in zip(ROWS, trials, strict=True):
        start = len(tokenizer.encode(row["prefix"]))
        wholes = [tokenizer.encode(f"{row['prefix']} {choice}") for choice in row["choices"]]
        per_token = [plain_score(network, whole, start) / (len(whole) - start) for whole in wholes]
        assert [total / size for total, size in trial.call.reply.option_scores] == pytest.approx(per_token, abs=1e-3)
        assert trial.score.picked == per_token.index(max(per_token))


def test_a_proprietary_model(follow, server):
    def answer(prompt):
        return f"ANSWER: {ROWS[0]['completion'] if prompt.startswith(ROWS[0]['prefix']) else ROWS[1]['choices'][0]}"

    server.default = Script(answer)
    assert [trial.outcome for trial in follow("A proprietary model")] == ["correct", "wrong"]
    assert {call.prompt.partition("\n\nWork out")[0] for call in server.calls} == {row["prefix"] for row in ROWS}
    for call in server.calls:
        assert ([role for role, _ in call.messages], call.body["max_output_tokens"]) == (["user"], 16_384)
    assert Path("paper.csv").is_file()
