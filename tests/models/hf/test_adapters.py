"""A PEFT adapter is run on its base model, or the reason is named."""

import shutil

import peft
import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE
from tests.models.asking import ask, run
from tests.models.hf.tiny import (
    HF,
    TEMPLATE,
    assert_answers_as,
    change_json,
    connected,
    local,
    save_adapter,
    save_network,
    save_tokenizer,
)


@pytest.fixture
def tuned(tmp_path):
    return tmp_path / "tuned"


@pytest.mark.parametrize("options", [{}, {"use_dora": True}, {"modules_to_save": ["lm_head"]}])
def test_an_adapter_answers_as_it_does_in_peft(folder, tuned, options):
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    assert_answers_as(save_adapter(tuned, folder, **options), tuned, tokenizer)
    assert ask(local(tuned)).call.reply.option_scores != ask(local(folder)).call.reply.option_scores


def test_an_adapter_brings_its_own_tokenizer_template_and_new_tokens(folder, tuned):
    network = save_adapter(tuned, folder, tokens=136, modules_to_save=["embed_tokens", "lm_head"])
    assert_answers_as(network, tuned, save_tokenizer(tuned, merges=[("<", "-")], chat_template=TEMPLATE))


def test_an_adapters_template_goes_before_its_base_models(folder, tuned):
    save_tokenizer(folder, chat_template="Base: {{ messages[0].content }}")
    network = save_adapter(tuned, folder)
    (tuned / "chat_template.jinja").write_text(TEMPLATE)
    assert_answers_as(network, tuned, save_tokenizer(tuned.with_name("other")))


def test_a_change_to_the_adapter_or_to_its_base_changes_the_keys(folder, tuned):
    save_adapter(tuned, folder)
    first = connected(tuned).settings(GENERATE)
    save_network(folder, seed=1)
    second = connected(tuned).settings(GENERATE)
    save_adapter(tuned, folder, lora_alpha=1)
    assert first != second != connected(tuned).settings(GENERATE)


def test_an_adapter_beside_its_merged_weights_counts_once(folder, tuned):
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    merged = save_adapter(tuned, folder).merge_and_unload()
    merged.save_pretrained(tuned)
    save_tokenizer(tuned, chat_template=TEMPLATE)
    assert_answers_as(merged, tuned, tokenizer)
    (tuned / "adapter_model.safetensors").unlink()
    shutil.rmtree(folder)
    assert_answers_as(merged, tuned, tokenizer)


def test_an_adapter_that_was_saved_into_its_base_models_folder_is_applied(folder):
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    assert_answers_as(save_adapter(folder, folder), folder, tokenizer)


@pytest.mark.parametrize("base", ["/gone/base", None])
def test_a_base_model_that_is_not_there_is_named(folder, tuned, base):
    save_adapter(tuned, folder)
    change_json(tuned / "adapter_config.json", base_model_name_or_path=base)
    with pytest.raises(WorkbenchError, match=r"is an adapter.*Set base_model_name_or_path"):
        connected(tuned)


@pytest.mark.parametrize("changes", [{"num_hidden_layers": 1}, {"num_hidden_layers": 3}, {"hidden_size": 64}])
def test_an_adapter_of_another_model_is_refused(folder, tuned, changes):
    save_adapter(tuned, folder)
    save_network(folder, **changes)
    assert "Merge it into its base model" in run(local(tuned)).failure


def test_an_adapter_of_the_prompt_is_refused(folder, tuned):
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2, base_model_name_or_path=str(folder))
    config.save_pretrained(tuned)
    with pytest.raises(WorkbenchError, match="adds tokens to the prompt"):
        connected(tuned)


def test_without_peft_the_user_is_told_to_add_it_or_to_merge(folder, tuned, monkeypatch):
    save_adapter(tuned, folder)
    monkeypatch.setattr(f"{HF}.adapters.find_spec", lambda name: None)
    with pytest.raises(WorkbenchError, match=r"pip install peft.*merge"):
        connected(tuned)
