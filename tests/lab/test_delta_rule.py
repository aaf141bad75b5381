import pytest

torch = pytest.importorskip("torch")

from statebench_core.lab.delta_rule import MAX_CHUNK, chunkwise, delta_product, stepwise  # noqa: E402


def inputs(time, max_beta=2.0, forgetting=0.2, dtype=torch.float64):
    generator = torch.Generator().manual_seed(time)

    def draw(sampler, *shape):
        return sampler(2, 3, *shape, generator=generator, dtype=dtype)

    queries, keys = (torch.nn.functional.normalize(draw(torch.randn, time, 4), dim=-1) for _ in range(2))
    beta, log_decay = max_beta * draw(torch.rand, time), -forgetting * draw(torch.rand, time)
    tensors = queries, keys, draw(torch.randn, time, 5), beta, log_decay, draw(torch.randn, 4, 5)
    return [tensor.requires_grad_() for tensor in tensors]


@pytest.mark.parametrize("time", [1, 2, MAX_CHUNK, MAX_CHUNK + 1, 70, 256])
@pytest.mark.parametrize(("max_beta", "forgetting"), [(1, 0.2), (2, 0.2), (2, 0), (2, 40)])
def test_chunkwise_matches_the_recurrence_in_outputs_and_gradients(time, max_beta, forgetting):
    tensors = inputs(time, max_beta, forgetting)

    def results(rule):
        outputs, state = rule(*tensors)
        return outputs, state, *torch.autograd.grad(outputs.sin().sum() + state.cos().sum(), tensors)

    torch.testing.assert_close(results(chunkwise), results(stepwise), atol=1e-9, rtol=1e-9)


def test_single_precision_survives_thousands_of_exact_reflections():
    queries, keys, values, beta, log_decay, state = (x.detach() for x in inputs(2_000))
    exact = queries, keys, 0 * values, torch.full_like(beta, 2), 0 * log_decay, state
    outputs, _ = chunkwise(*(x.float() for x in exact))
    torch.testing.assert_close(outputs.double(), stepwise(*exact)[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("rule", [stepwise, chunkwise])
def test_a_reflection_swaps_two_values_and_a_projection_mixes_them(rule):
    key = torch.tensor([[[[1.0, -1.0]]]]) / 2**0.5
    held = torch.tensor([[[[3.0], [7.0]]]])

    def after(beta):
        gates = torch.full((1, 1, 1), beta), torch.zeros(1, 1, 1)
        return rule(key, key, torch.zeros(1, 1, 1, 1), *gates, held)[1].flatten().tolist()

    assert after(2.0) == pytest.approx([7, 3])
    assert after(1.0) == pytest.approx([5, 5])


def test_a_delta_product_is_its_writes_in_turn_after_one_decay():
    queries, keys, values, beta, log_decay, state = (x.detach() for x in inputs(40))
    writes = [(keys, values, beta), (keys.roll(1, -1), -values, 2 - beta)]
    expected, memory = [], state
    for now in (slice(time, time + 1) for time in range(40)):
        for decay, write in zip((log_decay, 0 * log_decay), writes, strict=True):
            output, memory = stepwise(*(x[:, :, now] for x in (queries, *write, decay)), memory)
        expected.append(output)
    found = delta_product(queries, *zip(*writes, strict=True), log_decay, state)
    torch.testing.assert_close(found, (torch.cat(expected, dim=2), memory))
