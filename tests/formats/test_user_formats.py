from pathlib import Path

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, builtin_text, format_from_text, load_format
from statebench_core.formats.parsing import parse_prompt

PATH = Path(__file__).parents[1] / "fixtures" / "lockers.toml"
TEXT = PATH.read_text(encoding="utf-8")


def edited(old, new, text=TEXT):
    assert old in text
    return format_from_text(text.replace(old, new), "mine.toml")


def test_a_users_format_shows_every_tier():
    for prompt in Grid(formats=PATH, variables=3, values=5, problems=2, filler=0.5, filler_level="hard"):
        assert prompt.prefix.startswith("Keep track of what is in each locker.\n\n")
        assert parse_prompt(prompt.prefix, prompt.format).final_state == prompt.problem.answer


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
def test_a_built_in_format_is_a_file_like_any_other(name):
    Path("copy.toml").write_text(builtin_text(name), encoding="utf-8")
    format = load_format("copy.toml")
    assert format == load_format(name.upper())
    assert Format.from_definition(format.definition).definition == format.definition


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("[statements]", "[Statements]").replace("name =", "NAME =").encode(),
        TEXT.replace('"hat"', '" hat "').encode(),
        f"```toml\n{TEXT}```\n".replace(" = ", "\u00a0= ").encode(),
    ],
    ids=["bom", "utf-16", "windows", "crlf", "cr", "letter-case", "padding", "from-a-web-page"],
)
def test_a_file_loads_however_it_was_saved(data):
    Path("mine.TOML").write_bytes(data)
    assert load_format("mine.TOML") == load_format(PATH)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "lockers"', "", "`name` is missing. Add name ="),
        ('name = "lockers"', 'name = "../up"', "`name` must be"),
        ('name = "lockers"', "name = “lockers”", "not valid TOML.*line 1.*straight double quotes"),
        ('name = "lockers"', 'name = "a"\nName = "b"', "`name` is given twice"),
        ("constant =", "constnat =", "Did you mean 'statements.constant'"),
        ("[answer]", "", "Unknown key 'statements.cue'"),
        ('cue = "In the end:"', "cue = 5", "`answer.cue` must be text"),
        ("In the end:", r"In the\nend:", "`answer.cue` has a line break"),
        ("In the end:", r"In the\u0000end:", "`answer.cue` has the unprintable character"),
        ("In the end:", "In the \ud800", "`answer.cue` has the unprintable character"),
        ("match {source}", "match it", "`statements.copy` lacks {source}"),
        ("match {source}", "match {source.__class__}", "`statements.copy` has the unknown placeholder"),
        ("{value} in {target}", "{value}{target}", "`statements.constant` has two placeholders that touch"),
        ('"locker 2"', '"Locker 1"', "`variables` has 'locker 1' more than once"),
        ('"locker 2"', '"left, top"', "`variables` has the entry 'left, top'"),
        ('"map"', '"locker 2"', "`values` has 'locker 2', which also names a variable"),
        ('"the café shelf"', '"locker 2"', "`scratch` has 'locker 2' more than once"),
        ('["hat", "top hat", "key", "map", "pen"]', '"hat"', "`values` must be a list"),
        ("order =", "# order =", "`order` is missing"),
        ("Last term {target} had a {value}.", "Put a {value} in {target}.", "`filler.hard` can be mistaken"),
        ("(nothing happens)", "Put a key in locker 12.", "can be mistaken"),
    ],
)
def test_a_mistake_names_its_key(old, new, message):
    with pytest.raises(WorkbenchError, match=f"^mine.toml.*{message}"):
        edited(old, new)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"z"', '"7"', "'7', which is also a value"), (" % {modulus}", "", "`statements.increment` lacks {modulus}")],
)
def test_mistakes_in_a_format_of_numbers(old, new, message):
    with pytest.raises(WorkbenchError, match=message):
        edited(old, new, builtin_text("python"))


def test_templates_are_never_evaluated():
    format = edited("Put a", "{ __import__('os').getpid() } %s $HOME (.*) Put a")
    prompt = next(iter(Grid(formats=format, variables=2, values=5)))
    assert "{ __import__('os').getpid() } %s $HOME (.*) Put a" in prompt.prefix


@pytest.mark.parametrize(
    ("key", "settings", "message"),
    [
        ("copy", {}, "needs `statements.copy`"),
        ("increment", {}, "needs `statements.increment`"),
        ("easy", {"filler": 0.5}, "needs `filler.easy`"),
        ("description", {"variables": 4}, "has names for 3 variables, not 4"),
    ],
)
def test_a_grid_says_at_once_what_its_format_lacks(key, settings, message):
    with pytest.raises(WorkbenchError, match=message):
        Grid(formats=edited(f"{key} =", f"# {key} ="), **{"variables": 3, "values": 5} | settings)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\0\0", "not a text file"),
        ('instruction = "Выполните шаги по порядку и следите за значениями."'.encode("cp1251"), "Save it as UTF-8"),
        (b"#" * 100_001, "larger than the limit"),
        (b"a = " + b"[" * 90_000, "not valid TOML"),
        (b"a = " + b"9" * 90_000, "not valid TOML"),
        (b"\n" + b"a." * 49_000 + b"a = 1", "line 2 has a key with too many dots"),
        (b"a = {" + b"'a' . " * 16_000 + b"a = 1}", "line 1 has a key with too many dots"),
    ],
    ids=["binary", "windows-1251", "large", "nested", "digits", "dotted", "dotted-inline"],
)
def test_a_file_that_is_no_format_is_refused(data, message):
    Path("odd.toml").write_bytes(data)
    with pytest.raises(WorkbenchError, match=message):
        load_format("odd.toml")


@pytest.mark.parametrize(
    ("name", "message"),
    [("pyhton", "Did you mean 'python'"), ("no.toml", "Cannot read"), ("~no-one/a.toml", "Cannot read"), ("\0", "NUL")],
)
def test_a_format_that_is_not_there(name, message):
    with pytest.raises(WorkbenchError, match=message):
        load_format(name)
