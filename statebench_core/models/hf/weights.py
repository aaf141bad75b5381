"""Load a network, in a precision that fits, and keep it in memory until another is wanted."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock, RLock
from typing import Any

import torch

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel
from statebench_core.models.hf.adapters import add_adapter
from statebench_core.models.hf.architecture import network_class, open_config
from statebench_core.models.hf.arithmetic import rounds_its_scores, use_float32_scores
from statebench_core.models.hf.batching import Batcher
from statebench_core.models.hf.files import Source, explained
from statebench_core.models.hf.likelihood import Scorer
from statebench_core.models.hf.memory import main_memory
from statebench_core.models.hf.packing import has_bfloat16, pack
from statebench_core.models.hf.quantisation import quantisation_of

# The rest is for activations, the cache and everything else on the machine.
_WEIGHTS_SHARE = 0.8
_PAIR_SHARE = 0.45
_LARGE = 10**9
_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "as-published": "auto"}
# transformers changes process-wide settings while it builds a network. No download happens under this lock.
# It is taken again from inside a load, which builds the outlines of loaded networks to learn their sizes.
_building = RLock()


@dataclass(frozen=True)
class Loaded:
    network: Any
    scorer: Scorer
    batcher: Batcher | None
    """None for a network that cannot be batched."""
    alone: Lock = field(default_factory=Lock)
    """Held while a reply is written outside a batch."""


@dataclass(frozen=True)
class Weights:
    source: Source
    device: str
    precision: str

    @classmethod
    def chosen(cls, source: Source, device: str, precision: str | None) -> "Weights":
        if precision or device != "cpu":
            return cls(source, device, precision or "as-published")
        fits = 4 * _parameters(source) <= _WEIGHTS_SHARE * main_memory()
        return cls(source, device, "float32" if fits else "bfloat16")

    @property
    def would_gain_from_bfloat16(self) -> bool:
        return self.precision == "float32" and has_bfloat16() and _parameters(self.source) >= _LARGE

    @property
    def dtype(self) -> torch.dtype:
        if self.precision == "as-published":
            return open_config(self.source).dtype or torch.float32
        return torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @property
    def needs_wider_scores(self) -> bool:
        """Whether transformers' own attention would compute this network's scores in 16 bits."""
        return rounds_its_scores(_outline(self.source), self.dtype, self.device)

    @property
    def size(self) -> int:
        """In bytes."""
        return (4 if self.precision == "float32" else 2) * _parameters(self.source)

    @contextmanager
    def in_use(self, channel: Channel) -> Iterator[Loaded]:
        """Keep nothing of what this yields: the next model to load needs the memory."""
        with _counting:
            _users[self] += 1
        try:
            if self not in _resident:
                self._load(channel)
            yield _resident[self]
        finally:
            with _counting:
                _users[self] -= 1

    def _load(self, channel: Channel) -> None:
        location = self.source.location
        if self.device == "cpu" and self.size > main_memory():
            raise WorkbenchError(
                f"{location} needs {self.size / 1e9:,.0f} GB, and this machine has {main_memory() / 1e9:,.0f}. "
                "Use --precision bfloat16 or a smaller model, or serve a quantised one and use server/."
            )
        self.source.fetch_weights(channel)
        channel.status = f"Loading {location}"
        with _building:
            if self in _resident:
                return
            _unload_idle(self)
            network = self._network()
            with explained(location):
                use_float32_scores(network)
                pack(network)
            _resident[self] = Loaded(network, Scorer(network), Batcher.of(network))

    def _network(self) -> Any:
        whole, config = self.source.whole, open_config(self.source)
        is_quantised = bool(quantisation_of(config))
        network, report = whole.open(
            network_class(config, whole.location),
            dtype=_DTYPES[self.precision],
            output_loading_info=True,
            # Quantised weights are laid out for their device as they are loaded, and some cannot be moved afterwards.
            device_map=self.device if is_quantised else None,
            # transformers would apply any adapter that it finds in the folder, so it is sent to look where none is.
            adapter_kwargs={"subfolder": "no-adapter"},
        )
        # transformers fills the gaps with random numbers, and the results would carry this model's name.
        if missing := report["missing_keys"]:
            raise WorkbenchError(
                f"{whole.location} lacks weights that a causal language model needs, such as {min(missing)}. "
                "Choose a text-generation model."
            )
        if self.source.base:
            add_adapter(network, self.source)
        with explained(whole.location):
            return (network if is_quantised else network.to(self.device)).eval()


_resident: dict[Weights, Loaded] = {}
_users: Counter[Weights] = Counter()
_counting = Lock()


def _unload_idle(coming: Weights) -> None:
    """The latest model stays if both are small for this machine, since a check-up of two asks them by turns."""
    two = [coming, *list(_resident)[-1:]]
    have_room = (
        all(each.device == "cpu" for each in two) and sum(each.size for each in two) <= _PAIR_SHARE * main_memory()
    )
    with _counting:
        idle = [weights for weights in _resident if not _users[weights] and not (have_room and weights in two)]
        for weights in idle:
            del _resident[weights]
    if idle:
        gc.collect()
    for device in {weights.device for weights in idle} - {"cpu"}:
        torch.get_device_module(device).empty_cache()


@lru_cache(maxsize=16)
def _outline(source: Source) -> Any:
    """The network without its weights."""
    config = open_config(source)
    with _building, explained(source.location), torch.device("meta"):
        return network_class(config, source.location).from_config(config, trust_remote_code=False)


def _parameters(source: Source) -> int:
    return int(_outline(source).num_parameters())
