"""The ways in which a checkpoint's folder states its architecture, its window and its chat template."""

import json

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE, LIKELIHOOD
from tests.models.asking import ask, problems, run
from tests.models.hf.tiny import (
    TEMPLATE,
    assert_answers_as,
    change_json,
    connected,
    local,
    plain_score,
    save_network,
    save_tokenizer,
    transformers,
)

YARN = {"rope_type": "yarn", "factor": 4.0}


def scale_positions(folder, scaling):
    """As model cards tell their readers to, by editing config.json."""
    change_json(folder / "config.json", rope_parameters=None, rope_theta=10_000, rope_scaling=scaling)


@pytest.mark.parametrize(
    ("scaling", "tokenizer_limit", "window"),
    [
        (YARN, None, 4096),
        ({"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 1024}, None, 4096),
        (YARN | {"original_max_position_embeddings": 768}, None, 3072),
        (YARN | {"original_max_position_embeddings": 256}, None, 1024),
        ({"rope_type": "linear", "factor": 4.0}, 4096, 4096),
        ({"rope_type": "linear", "factor": 4.0}, 1024, 1024),
        ({"rope_type": "linear", "factor": 4.0}, None, 1024),
        ({"rope_type": "dynamic", "factor": 4.0}, 4096, 1024),
        (None, 4096, 1024),
    ],
)
def test_the_window_follows_the_scaling_of_positions_and_the_keys_do_not(folder, scaling, tokenizer_limit, window):
    save_tokenizer(folder, chat_template=TEMPLATE, model_max_length=tokenizer_limit)
    scale_positions(folder, scaling)
    model = connected(folder)
    assert model.window == window
    assert model.settings(GENERATE) | {"revision": ""} == {
        "revision": "",
        "precision": "float32",
        "chat": True,
        "max_output_tokens": 256,
    }


def test_a_prompt_beyond_the_old_window_is_scored_with_yarn(folder):
    scale_positions(folder, YARN)
    network, tokenizer = transformers.AutoModelForCausalLM.from_pretrained(folder), save_tokenizer(folder)
    [prompt] = prompts = problems(lengths=128)
    trial = ask(local(folder), prompts)
    expected = plain_score(network, tokenizer.encode(f"{prompt.prefix} {prompt.choices[0]}"), trial.tokens)
    assert trial.tokens > 1024
    assert trial.call.reply.option_scores[0][0] == pytest.approx(expected, abs=1e-2)


def test_yarn_may_be_stated_for_one_kind_of_layer(tmp_path):
    kinds = {
        "full_attention": YARN | {"rope_theta": 1e4},
        "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
    }
    save_network(tmp_path, "olmo3", rope_parameters=kinds)
    save_tokenizer(tmp_path)
    assert connected(tmp_path).window == 4096


def test_a_window_under_another_name_is_kept_to(tmp_path):
    save_network(tmp_path, "mpt")
    save_tokenizer(tmp_path)
    assert ask(local(tmp_path), problems(lengths=256)).outcome == "too-long"


def test_a_model_that_also_reads_images_runs_as_a_language_model(tmp_path):
    network, tokenizer = save_network(tmp_path, "mistral3"), save_tokenizer(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    assert_answers_as(network, tmp_path, tokenizer)
    assert connected(tmp_path).window == 1024


@pytest.mark.parametrize(
    ("kind", "message"), [("t5", "not a causal language model"), ("of-next-year", "Upgrade transformers")]
)
def test_an_architecture_that_cannot_be_run_is_named(folder, kind, message):
    (folder / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(WorkbenchError, match=message):
        connected(folder)


def test_a_broken_file_in_a_folder_is_not_blamed_on_the_network(folder):
    (folder / "model.safetensors").write_text("broken")
    assert "Check that its files are whole" in run(local(folder)).failure
    (folder / "config.json").write_text("{")
    with pytest.raises(WorkbenchError, match=r"Check its config\.json"):
        connected(folder)


def test_a_folder_of_another_kind_is_told_apart(folder, tmp_path):
    (tmp_path / "quantised").mkdir()
    (gguf := tmp_path / "quantised" / "model.gguf").touch()
    for path, message in ((tmp_path, "such as tiny"), (gguf, "llama.cpp"), (gguf.parent, "llama.cpp")):
        with pytest.raises(WorkbenchError, match=message):
            connected(path)


NAMED = [{"name": "tool_use", "template": "Tools"}, {"name": "default", "template": TEMPLATE}]
IN_PARTS = "User: {% for part in messages[0].content %}{{ part.text }}{% endfor %}{{ '\\n' }}Assistant:"


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("tokenizer_config.json", TEMPLATE),
        ("tokenizer_config.json", NAMED),
        ("tokenizer_config.json", IN_PARTS),
        ("chat_template.json", TEMPLATE),
        ("processor_config.json", TEMPLATE),
    ],
)
def test_a_chat_template_is_found_wherever_it_is_kept(folder, name, template):
    network, tokenizer = save_network(folder), save_tokenizer(folder)
    if not (folder / name).exists():
        (folder / name).write_text("{}")
    change_json(folder / name, chat_template=template)
    assert_answers_as(network, folder, tokenizer)
    assert ("message_parts" in connected(folder).settings(GENERATE)) == (template == IN_PARTS)


def test_templates_with_no_default_get_one_message(folder):
    change_json(folder / "tokenizer_config.json", chat_template=[NAMED[0], {"name": "rag", "template": TEMPLATE}])
    with pytest.raises(WorkbenchError, match="rag, tool_use, and none is the default"):
        connected(folder)


def test_a_template_that_drops_the_prompt_is_refused_where_it_would_be_used(folder):
    save_tokenizer(folder, chat_template="{{ messages[0].value }} Assistant:")
    with pytest.raises(WorkbenchError, match="leaves the user's message out"):
        connected(folder)
    assert connected(folder, LIKELIHOOD).window == connected(folder, chat=False).window
