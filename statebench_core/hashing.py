"""Stable ids and seeds. Stored results depend on these staying exactly as they are."""

import hashlib


def _sha256(parts: tuple[object, ...]) -> bytes:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).digest()


def digest(*parts: object) -> str:
    """24 hex digits over the parts joined by NUL, as in Ai2's example ids."""
    return _sha256(parts)[:12].hex()


def derive_seed(*parts: object) -> int:
    """Hashing, unlike adding an index to a seed, leaves neighbouring seeds unrelated."""
    return int.from_bytes(_sha256(parts)[:8], "big")
