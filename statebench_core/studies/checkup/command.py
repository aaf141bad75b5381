"""The command that repeats a check-up, for its page."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from statebench_core.running.rounds import Subject
from statebench_core.settings import as_flags
from statebench_core.studies.search import Search


def _problem_flags(study: Search) -> dict[str, str]:
    grid = study.grid
    lists = {"tiers": grid.tiers, "formats": [each.name for each in grid.formats], "variables": grid.variables}
    numbers = {"values": [grid.values], "seed": [grid.seed], "max-length": [study.max_length]}
    return {f"--{name}": ",".join(map(str, items)) for name, items in (lists | numbers).items()}


def command_for(study: Search, subjects: Sequence[Subject]) -> str:
    names, settings = [subject.model.name for subject in subjects], subjects[0].settings
    if any(name.startswith("function/") for name in names):
        arguments = (name.removeprefix("function/") if name.startswith("function/") else repr(name) for name in names)
        return f"sb.checkup({', '.join(arguments)}), with the same keywords"
    usual = _problem_flags(type(study)(simple=study.simple))
    words = [word for flag, value in _problem_flags(study).items() if value != usual[flag] for word in (flag, value)]
    # Sealed problems are the default, so only their absence needs a flag.
    words += as_flags(replace(study.grid.family, sealed=False))
    if not (study.sealed or study.simple):
        words.append("--no-sealed")
    for subject, prefix in zip(subjects, ("--", "--other-"), strict=False):
        own = subject.settings
        given = {"base-url": own.base_url, "variant": own.variant, "price": own.price and ",".join(map(str, own.price))}
        words += [word for name, value in given.items() if value for word in (prefix + name, value)]
    mode = None if settings.mode == "generate" else settings.mode
    shared = replace(settings, base_url=None, variant=None, price=None, name=None, mode=mode)
    return shlex.join(["statebench", "checkup", *names, *as_flags(shared), *words])
