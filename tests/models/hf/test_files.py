"""Models on the Hub: revisions, and caches that are whole or not."""

import shutil

import huggingface_hub
import pytest

from statebench_core.analysis.results import read_frame
from statebench_core.errors import WorkbenchError
from tests.models.asking import ask, make_plan, problems, start
from tests.models.hf.hub import Hub
from tests.models.hf.tiny import (
    TEMPLATE,
    change_json,
    local,
    save_adapter,
    save_network,
    save_tokenizer,
    torch,
    transformers,
)


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    hub = Hub()
    save_tokenizer(folder, chat_template=TEMPLATE)
    hub.publish("org/tiny", folder)
    for name, value in {"ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": False}.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setattr(
        huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    yield hub
    unplug(hub)


def unplug(hub):
    hub.shutdown()
    hub.server_close()


def chat(**options):
    return ask(local("org/tiny", max_output_tokens=2, **options), mode="generate")


def test_a_revision_is_a_branch_whose_commit_keys_the_calls(hub, folder, store):
    save_network(folder, seed=1)
    commit = hub.publish("org/tiny", folder, "step2000")
    final, early = (ask(local("org/tiny", revision=name), store=store) for name in (None, "step2000"))
    assert early.call.reply.option_scores == ask(local(folder)).call.reply.option_scores
    assert early.call.reply.option_scores != final.call.reply.option_scores
    frame = read_frame(store)
    assert (frame["revision"][1], frame["setup"][1]) == ("step2000", "tiny · step2000")
    for name in ("main", commit):
        assert make_plan(local("org/tiny", revision=name), problems(), store).new == 0


@pytest.mark.parametrize(
    ("location", "revision", "message"),
    [
        ("org/tiny", "step3", "no revision 'step3'"),
        ("org/other", None, "neither a folder nor a model"),
        ("./tiny", "main", "has no revisions"),
    ],
)
def test_an_unknown_model_or_revision_gets_one_message(hub, store, location, revision, message):
    with pytest.raises(WorkbenchError, match=message):
        make_plan(local(location, revision=revision), problems(), store)


def test_a_model_that_was_used_before_needs_no_network(hub):
    first = chat()
    hub.paths.clear()
    assert (chat().reply, hub.paths) == (first.reply, [])


def test_a_model_that_transformers_cached_opens_offline(hub, tmp_path):
    transformers.AutoTokenizer.from_pretrained("org/tiny")
    transformers.AutoModelForCausalLM.from_pretrained("org/tiny")
    shutil.rmtree(tmp_path / "cache/models--org--tiny/trees", ignore_errors=True)
    unplug(hub)
    assert '"chat":true' in chat().settings


def cache_in_part():
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        huggingface_hub.hf_hub_download("org/tiny", name)


def test_a_partly_cached_chat_model_is_completed(hub):
    cache_in_part()
    assert '"chat":true' in chat().settings


@pytest.mark.parametrize(
    "fill", [cache_in_part, lambda: huggingface_hub.snapshot_download("org/tiny", ignore_patterns="*.jinja")]
)
def test_offline_a_partly_cached_chat_model_is_refused_and_not_run_as_a_base_model(hub, monkeypatch, fill):
    fill()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WorkbenchError, match="Only part of org/tiny"):
        chat()


def test_weights_in_pytorchs_own_format_are_found(hub, folder):
    torch.save(save_network(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    hub.publish("org/old", folder)
    assert ask(local("org/old")).call


def test_an_adapter_on_the_hub_is_run_on_its_base_model_there(hub, folder, tmp_path):
    save_adapter(tuned := tmp_path / "tuned", folder)
    expected = ask(local(tuned)).call.reply.option_scores
    change_json(tuned / "adapter_config.json", base_model_name_or_path="org/tiny")
    hub.publish("org/tuned", tuned)
    assert ask(local("org/tuned")).call.reply.option_scores == expected
    hub.paths.clear()
    assert (ask(local("org/tuned")).call.reply.option_scores, hub.paths) == (expected, [])


def test_a_download_holds_up_no_other_model(hub, folder):
    hub.weights_allowed.clear()
    downloading = start(local("org/tiny"))
    assert hub.weights_asked.wait(120)
    assert ask(local(folder)).call
    assert not downloading.finished
    hub.weights_allowed.set()
    assert downloading.wait(120).tally.latest.call


def test_with_no_network_a_model_that_is_not_here_gets_one_message(hub, store):
    unplug(hub)
    with pytest.raises(WorkbenchError, match="the network"):
        make_plan(local("org/tiny"), problems(), store)


def test_a_template_that_writes_the_date_gets_a_fixed_one(tmp_path, store):
    save_tokenizer(tmp_path, chat_template="{{ strftime_now('%d %B %Y') }} {{ messages[0].content }}")
    save_network(tmp_path)
    model = make_plan(local(tmp_path), problems(), store, mode="generate").model
    assert model.tokenizer.template.render([{"role": "user", "content": "a"}]) == "01 January 2026 a"
