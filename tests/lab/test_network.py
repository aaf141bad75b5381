import pytest

torch = pytest.importorskip("torch")

from statebench_core.lab import network as network_module  # noqa: E402
from statebench_core.lab.curriculum import validation_problems  # noqa: E402
from statebench_core.lab.eigenvalues import measure_eigenvalues, statement_roles  # noqa: E402
from statebench_core.lab.layers import Attention  # noqa: E402
from statebench_core.lab.network import Network  # noqa: E402
from statebench_core.lab.recipe import ARCHITECTURES, Recipe  # noqa: E402
from statebench_core.problems.trace import CONSTANT, COPY, Trace  # noqa: E402


@pytest.mark.parametrize("sizes", [{"layers": 2}, {"width": 128, "heads": 4, "layers": 10}])
def test_the_papers_six_have_about_the_same_number_of_parameters(sizes):
    networks = [Network(Recipe.of(name, "general", **sizes)) for name in ARCHITECTURES if name != "deltaproduct"]
    counts = [sum(parameter.numel() for parameter in network.parameters()) for network in networks]
    assert max(counts) / min(counts) < 1.005


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_no_statement_sees_a_later_one(tiny, architecture):
    network = Network(tiny(architecture))
    tokens = network.tokens(validation_problems(network.recipe, 40)[:2])
    torch.testing.assert_close(network(tokens)[0][:, :25], network(tokens[:, :25])[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("rotary", [False, True])
def test_only_rotary_attention_notices_the_order_of_the_past(rotary):
    torch.manual_seed(0)
    attention, x = Attention(16, 2, rotary), torch.randn(1, 4, 16)
    same = torch.allclose(attention(x)[0][:, -1], attention(x[:, [2, 0, 1, 3]])[0][:, -1], atol=1e-6)
    assert same != rotary


@pytest.mark.parametrize("architecture", ["gdn-signed", "deltaproduct"])
def test_a_recurrent_network_carries_on_from_a_memory_of_fixed_size(tiny, architecture):
    network = Network(tiny(architecture))
    tokens = network.tokens(validation_problems(network.recipe, 60)[:2])
    pieces, memories, sizes = [], [], set()
    for window in tokens.split([1, 2, 37, 23], dim=1):
        logits, memories = network(window, memories)
        pieces.append(logits)
        sizes.add(sum(tensor.numel() for memory in memories for tensor in memory))
    torch.testing.assert_close(torch.cat(pieces, dim=1), network(tokens)[0], atol=1e-4, rtol=0)
    assert len(sizes) == 1


def test_a_long_program_is_read_a_window_at_a_time(tiny, monkeypatch):
    network = Network(tiny())
    programs = validation_problems(network.recipe, 100)[:4]
    whole, widths = network.final_states(programs), []
    monkeypatch.setattr(network_module, "WINDOW", 32)
    network.register_forward_pre_hook(lambda _, arguments: widths.append(arguments[0].shape[1]))
    assert network.final_states(programs) == whole
    assert max(widths) == 32


@pytest.mark.parametrize(("architecture", "lowest"), [("gdn-positive", 0), ("gdn-signed", -1)])
def test_the_eigenvalue_range_is_the_architectures(tiny, architecture, lowest):
    network = Network(tiny(architecture))
    for block in network.blocks:
        block.mixer.beta.bias.data = torch.tensor([50.0, -50.0])
        block.mixer.forget.bias.data[:] = -50
    spreads = measure_eigenvalues(network, validation_problems(network.recipe, 30)[:4])
    assert {(spread.head, spread.low, spread.high) for spread in spreads} == {(1, lowest, lowest), (2, 1, 1)}


def test_swap_lines_are_told_from_padding_and_constants():
    opening = [(CONSTANT, register, 0) for register in range(3)]
    program = Trace.from_lines([*opening, (COPY, 2, 1), (COPY, 2, 0), (COPY, 0, 1), (COPY, 1, 2)], 2, 3)
    lines = {role: mask.nonzero()[0].tolist() for role, mask in statement_roles(program).items()}
    assert [lines[f"swap line {n}"] for n in (1, 2, 3)] == [[4], [5], [6]]
    assert lines["constant"] == [0, 1, 2]
