"""Tables on stdout."""

from typing import TYPE_CHECKING

from statebench_core.cli.terminal import printable

if TYPE_CHECKING:
    import pandas as pd

_LENGTHS = ("horizon", "low", "high", "shortest", "longest")


def print_json(table: "pd.DataFrame") -> None:
    if "horizon" in table:
        # A gap in a column turns its whole numbers into floats.
        table = table.astype(dict.fromkeys(_LENGTHS, "Int64"))
    print(table.to_json(orient="records", lines=True, double_precision=15), end="")


def print_table(table: "pd.DataFrame") -> None:
    print(printable(table.to_string(index=False)))
