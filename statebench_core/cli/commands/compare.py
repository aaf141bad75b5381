"""`statebench compare`."""

from typing import Annotated

from typer import Option

from statebench_core.cli.commands.results import SamplesFlag
from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import say
from statebench_core.store.selection import find_runs, reading


def compare(
    *,
    by: Annotated[str, Option(help="What differs: model, format, protocol, effort, revision, family, or one setting.")],
    reference: Annotated[str | None, Option(help="Test each value against this one alone. Default: all pairs.")] = None,
    run: Annotated[list[str] | None, Option(help="Only this run, by name or id. It may be repeated.")] = None,
    samples: SamplesFlag = False,
    json: Annotated[bool, Option("--json", help="One value a line.")] = False,
) -> None:
    """Compare trials that differ in one thing, paired on the same problems."""
    import pandas as pd

    from statebench_core.analysis.paired.contrast import contrast
    from statebench_core.analysis.results import labelled
    from statebench_core.analysis.statistics import points

    with reading(samples) as source:
        tables = [source.table(run_id=find_runs(source, name)[0].run_id) for name in run] if run else [source.table()]
    found = contrast(labelled(pd.concat(tables).drop_duplicates("trial_id")), by, reference)
    table = found.table
    if json:
        print_json(table)
    else:
        shares = {
            name: table[name].map("{:.0%}".format, na_action="ignore") for name in ("accuracy", "chance", "shortcut")
        }
        gaps = {name: table[name].map(points, na_action="ignore") for name in ("gap", "low", "high")}
        shown = table.assign(**shares, **gaps, p=table["p"].map("{:.2g}".format, na_action="ignore"))
        print_table(shown.astype(object).fillna("–"))
    say(found.sentence)
