"""The order in which people list models: step2000 before step10000, and 410m before 1.4b."""

import re

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)([kmbt](?![a-z]))?")
_FACTORS = {None: 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}


def natural_key(name: str) -> list[tuple[str, float]]:
    parts = _NUMBER.split(name.lower())
    numbers = [float(digits) * _FACTORS[unit] for digits, unit in zip(parts[1::3], parts[2::3], strict=True)]
    return list(zip(parts[::3], [*numbers, -1.0], strict=True))
