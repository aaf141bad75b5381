"""Exact token counts from any Hugging Face tokenizer, with no need of torch."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from statebench_core.errors import WorkbenchError
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.textfiles import user_path

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_SHORT_TEXT = 10_000
_statement_tokens = lru_cache(maxsize=50_000)(estimate_tokens)


def _estimate(text: str) -> int:
    """`estimate_tokens`, a statement at a time where that is quicker: a dataset repeats the same few statements."""
    if len(text) > _SHORT_TEXT:
        return estimate_tokens(text)
    # Cut only where a token ends anyway: after a sentence, or after the last of some line breaks.
    marked = text.replace("; ", ";\0 ").replace(". ", ".\0 ").replace("\n", "\n\0").replace("\0\n", "\n")
    return sum(map(_statement_tokens, marked.split("\0")))


def token_counter(name: str | None) -> Callable[[str], int]:
    """None gives the estimate."""
    if not name:
        return _estimate
    tokenizer = load_tokenizer(name)
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


@lru_cache(maxsize=2)
def load_tokenizer(name: str) -> "Tokenizer":
    """`name` is a model on the Hub, a folder or a tokenizer.json."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tokenizers import Tokenizer

    name = name.removeprefix("hf/")
    path = user_path(name)
    try:
        if path.exists():
            file = str(path / "tokenizer.json" if path.is_dir() else path)
        else:
            cached = try_to_load_from_cache(name, "tokenizer.json")
            file = cached if isinstance(cached, str) else hf_hub_download(name, "tokenizer.json")
        tokenizer = Tokenizer.from_file(file)
    except Exception as error:  # The tokenizers library raises plain `Exception`.
        raise WorkbenchError(
            f"Could not load a tokenizer.json from {name} ({type(error).__name__}). Check the name and the network, "
            "or leave the tokenizer out to get estimates."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
