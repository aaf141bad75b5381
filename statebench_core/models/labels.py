"""Short texts that end up in labels, such as a variant or a name. Terminals and charts must be able to draw them."""

import re

from statebench_core.errors import WorkbenchError
from statebench_core.models.keys import storable

# Control characters, the marks that reverse the direction of text, and two code points that XML forbids.
_UNDRAWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_LONGEST_FROM_A_SERVER = 200


def check_drawable(what: str, text: str) -> None:
    """For what the user types. `what` names the setting in the error."""
    if found := _UNDRAWABLE.search(text):
        raise WorkbenchError(
            f"{what} holds the control character {found[0]!a}, which cannot be shown. Type it again without that."
        )


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def made_drawable(text: str) -> str:
    """For what a server says, which cannot be refused because it comes with a reply that has been paid for."""
    return _UNDRAWABLE.sub("?", one_line(text))[:_LONGEST_FROM_A_SERVER]
