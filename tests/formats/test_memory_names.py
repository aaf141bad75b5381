"""A memory's name changes with all that it is made of, and with nothing else."""

import importlib
import sys
from pathlib import Path

import pytest

from statebench_core.formats.asking.memory import loaded
from statebench_core.formats.asking.memory_code import own_code
from statebench_core.hashing import digest

HELPERS = {
    "a function": ("def cut(each):\n    return each[-N:]", "from helper import cut", "cut(messages)"),
    "a module's constant": ("KEPT = N", "import helper", "messages[-helper.KEPT:]"),
    "a dict": ("RULES = {'kept': N}", "from helper import RULES", "messages[-RULES['kept']:]"),
    "a method": ("class Cutter:\n  def cut(self, x): return x[-N:]", "import helper", "helper.Cutter().cut(messages)"),
    "an object": ("class C: pass\nc = C()\nc.kept = N", "from helper import c", "messages[-c.kept:]"),
    "a cached one": (
        "import functools\n@functools.cache\ndef n(): return N",
        "from helper import n",
        "messages[-n():]",
    ),
}


def defined(source):
    """As in a notebook's cell."""
    cell = {"__name__": "__main__"}
    exec(source, cell)
    return cell


@pytest.mark.parametrize("kind", HELPERS)
def test_an_edit_to_what_a_function_imports_makes_another_memory(kind, tmp_path, monkeypatch):
    helper, imports, result = HELPERS[kind]
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = []
    for kept in "242":
        Path("helper.py").write_text(helper.replace("N", kept))
        importlib.invalidate_caches()
        names.append(loaded(defined(f"{imports}\ndef keep(messages, ask):\n    return {result}")["keep"]))
        del sys.modules["helper"]
    assert names[0] == names[2] != names[1]


def test_a_setting_that_the_user_changes_in_place_makes_another_memory():
    cell = defined("RULES = {'kept': 2}\ndef keep(messages, ask):\n    return messages[-RULES['kept']:]")
    before = loaded(cell["keep"])
    cell["RULES"]["kept"] = 4
    assert loaded(cell["keep"]) != before


def test_a_memory_that_imports_nothing_of_the_users_keeps_the_name_that_releases_gave_it():
    source = "import re\nKEPT = [2]\nclass Cutter:\n    def cut(self): return re\ndef keep(m, ask):\n    Cutter, KEPT\n"
    Path("own.py").write_text(source)
    memory = loaded("own.py:keep")
    assert memory == f"keep#{digest(*own_code(memory.function, set()), source.encode(), None)[:8]}"
    function = defined("import re\nNOTES = []\ndef keep(messages, ask):\n    return re, NOTES")["keep"]
    assert loaded(function, "1") == f"keep#{digest(*own_code(function, set()), '1')[:8]}"
