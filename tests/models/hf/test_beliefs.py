"""Belief maps from networks, against a plain forward pass for each cell."""

import math
from dataclasses import replace

import pytest

import statebench_core as sb
from statebench_core.formats.asking.modes import BELIEFS
from statebench_core.formats.loading import load_format
from statebench_core.models.base import Channel, Request, Stopped
from tests.models.hf.tiny import CONFIGS, HF, ODD_CONFIGS, local, save_network, save_tokenizer, torch, transformers

TERSE = replace(load_format("python"), instruction="Go.", cue="End:", assertion="{target} is {value};")
END = -1
PROBLEM = sb.problem(variables=2, length=3)


def check(kind, prompt, merges=(), preamble="", **settings):
    """Every cell's probability is that of a plain pass, and its top value what a plain greedy writer would write."""
    network = save_network("tiny", kind)
    save_tokenizer("tiny", merges)
    tokenizer = transformers.AutoTokenizer.from_pretrained("tiny")
    closers = {token for text, token in tokenizer.get_vocab().items() if not (text[0].isalnum() or text[0] == "_")}

    def encode(text):
        return tokenizer(text, add_special_tokens=False).input_ids

    format = prompt.format
    table = sb.beliefs("hf/./tiny", prompt, store=":memory:", **settings).table
    assert len(table) == 15
    instruction, program, *cue = prompt.prefix.split("\n\n")
    for cell in table.itertuples():
        text = preamble + "\n\n".join([instruction, "\n".join(program.split("\n")[: cell.line]), *cue])
        [(head, _)] = format.assertion_pieces([cell.variable])
        ways = {value: [*encode(f"{text} {head}{value}"), END] for value in format.vocabulary(prompt.problem.values)}
        stem = encode(f"{text} {head}".rstrip())
        while any(tokens[: len(stem)] != stem for tokens in ways.values()):
            stem.pop()

        true = ways[cell.truth]

        def choices(written, ways=ways, true=true):
            # The truth is read in one pass. That matters to long RoPE, which goes by the length of the pass.
            fed = true[:-1] if written == true[: len(written)] else written
            with torch.no_grad():
                chances = network(input_ids=torch.tensor([fed])).logits[0, len(written) - 1].softmax(-1).tolist()
            following = {tokens[len(written)] for tokens in ways.values() if tokens[: len(written)] == written}
            closing = sum(chances[token] for token in closers - following)
            return {token: closing if token == END else chances[token] for token in following}

        truth = math.prod(choices(true[:end])[true[end]] for end in range(len(stem), len(true)))
        assert cell.probability == pytest.approx(truth, rel=2e-3)

        written, chance = stem, 1
        while len(left := [value for value, tokens in ways.items() if tokens[: len(written)] == written]) > 1:
            token, step = max(choices(written).items(), key=lambda choice: choice[1])
            written, chance = [*written, token], chance * step
        assert cell.top == (cell.truth if chance < truth else left[0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*CONFIGS, *ODD_CONFIGS])
def test_each_family_agrees_with_plain_passes(kind):
    check(kind, sb.render(PROBLEM, TERSE))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["olmo3", "olmo_hybrid", "mamba"])
def test_a_cache_too_large_to_copy_is_borrowed(kind, monkeypatch):
    monkeypatch.setattr(f"{HF}.branches.COPIED_CACHE_BYTES", 0)
    check(kind, sb.render(PROBLEM, TERSE))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "merges"),
    [
        ({}, [("\n", "\n"), (" ", "4"), ("2", ";"), (":", " ")]),
        ({"cue": "", "assertion": "{target}={value}"}, [("=", "4"), ("=", "7"), ("a", "=")]),
        ({"values": (*(f"x{n}{tail}" for n in range(50) for tail in ("", " y")),)}, []),
    ],
)
def test_tokens_that_span_a_seam_and_maps_of_several_passes(changes, merges, monkeypatch):
    monkeypatch.setattr(f"{HF}.branches.PackedTrunk.packed_tokens", 60)
    prompt = sb.render(PROBLEM, replace(TERSE, **changes))
    check("llama", prompt, merges, "Careful.\n\n", system="Careful.")


def test_plain_attention_reads_the_program_once_in_a_few_passes(folder):
    model, passes = local(folder), []
    model.connect(BELIEFS, Channel())
    with model.weights.in_use(Channel()) as loaded:
        request = Request.of(sb.render(PROBLEM, TERSE), BELIEFS)
        model.answer(request, Channel())
        hook = loaded.network.register_forward_pre_hook(
            lambda _, __, given: passes.append(given["input_ids"].numel()), with_kwargs=True
        )
        model.answer(request, Channel())
        hook.remove()
        stopped = Channel()
        stopped.stop.set()
        with pytest.raises(Stopped):
            model.answer(request, stopped)
    assert len(passes) <= 4
    assert passes[0] <= len(request.text)


def test_what_cannot_be_read_says_why(folder):
    backwards = replace(TERSE, assertion="{value} is in {target};")
    with pytest.raises(sb.WorkbenchError, match="before it names the variable"):
        sb.beliefs(f"hf/{folder}", sb.render(PROBLEM, backwards))
    with pytest.warns(UserWarning, match="not scored"), pytest.raises(sb.WorkbenchError, match="exceed the window"):
        sb.beliefs(f"hf/{folder}", sb.render(sb.problem(length=300)))


def test_formats_that_differ_only_in_their_assertion_have_maps_of_their_own(folder):
    prompts = [sb.render(PROBLEM, format) for format in (TERSE, replace(TERSE, assertion="{target} has {value};"))]
    first, second = (cells for _, cells in sb.beliefs(f"hf/{folder}", prompts).table.groupby("format"))
    assert not set(first["probability"]) & set(second["probability"])
