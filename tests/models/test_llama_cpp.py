"""`server/` against a real llama-server, which serves a tiny random network that never stops writing."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.models.base import CallFailed, Channel, ModelOptions, Request
from statebench_core.running.lookup import find_model, list_offered
from tests.models.asking import ask, problems, run
from tests.models.serving import serving

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")]

WINDOW, KEY = 2048, "dummy-llama-5e1f"
TEMPLATE = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}assistant:"


def write_model(path, width=32):
    import gguf

    # Byte-level BPE spells a space and a line break as Ġ and Ċ.
    tokens = ["</s>", "Ġ", "Ċ", "ĠĠ", *map(chr, range(33, 127))]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(WINDOW)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL] + [gguf.TokenType.NORMAL] * (len(tokens) - 1))
    writer.add_token_merges(["Ġ Ġ"])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)
    writer.add_chat_template(TEMPLATE)
    shapes = {"token_embd": (len(tokens), width), "output_norm": width, "blk.0.attn_norm": width}
    shapes["blk.0.ffn_norm"] = width
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        shapes[f"blk.0.{name}"] = (width, width)
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", rng.normal(0, 0.2, shape).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    write_model(folder / "tiny.gguf")
    command = ["llama-server", "--model", folder / "tiny.gguf", "--alias", "tiny", "--api-key", KEY, "--threads", 1]
    command += ["--ctx-size", WINDOW, "--parallel", 4, "--kv-unified", "--ignore-eos"]
    with serving(command, folder / "log") as address:
        yield address


def served(address, **options):
    return find_model("server/tiny", ModelOptions(**{"base_url": address, "api_key": KEY} | options))


def test_a_reply_streams_up_to_the_cap_with_its_usage(address):
    [prompt] = prompts = problems()
    trial = ask(served(f"{address}/v1/chat/completions", max_output_tokens=20), prompts)
    assert (trial.outcome, trial.call.reply.output_tokens) == ("cut-off", 20), trial.reason
    assert (trial.tokens, trial.tokens_exact) == (len(f"user: {prompt.text()}\nassistant:"), True)
    assert list_offered("server", ModelOptions(base_url=address, api_key=KEY)) == ["server/tiny"]


def test_the_window_is_learnt_and_a_prompt_beyond_it_is_too_long(address):
    planned = run(served(address), problems(lengths=512))
    assert (planned.plan.model.window, planned.plan.too_long) == (WINDOW, 1)
    sent = run(served(address, context_window=100_000, max_output_tokens=20), problems(lengths=512))
    assert (sent.plan.too_long, sent.outcomes) == (0, {"too-long": 1})


def test_a_window_that_other_slots_have_filled_is_busy_and_not_too_small(address):
    model = served(address, max_output_tokens=1200)
    model.connect(GENERATE, Channel())
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(model.answer, Request.of(prompt, GENERATE), Channel()) for prompt in problems(4)]
    failures = [call.exception() for call in calls if call.exception()]
    assert failures
    assert all(isinstance(failure, CallFailed) and failure.retry for failure in failures), failures


def test_a_wrong_key_and_likelihood_each_stop_the_run_with_their_cause(address):
    assert "did not accept the key" in run(served(address, api_key="wrong")).failure
    assert "log-probabilities" in run(served(address), mode="likelihood").failure
