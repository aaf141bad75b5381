"""Bringing a released store up to date, and reading one that must not or cannot be written."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.store import database
from statebench_core.store.columns import TABLE_COLUMNS, VERSION
from statebench_core.store.store import Store
from tests.conftest import ROOT
from tests.fixtures.write_version import facts
from tests.test_compatibility import VERSIONS, expected

FIRST = VERSIONS[0]
KILLED_HALFWAY = """
import os
from statebench_core.store import migrations
from statebench_core.store.store import Store

class Dying(dict):
    def get(self, step, default):
        os._exit(9)

migrations._STATEMENTS = Dying()
Store()
"""


@pytest.fixture
def old():
    Path("home").mkdir()
    return Path(shutil.copy(FIRST / "store.sqlite", "home"))


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def columns(path):
    with closing(sqlite3.connect(path)) as connection:
        return set(connection.execute("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"))


def test_a_migrated_store_is_like_a_new_one_and_has_a_backup(old):
    before = contents(old)
    for path in (old, "new.sqlite"):
        Store(path).close()
    assert (contents(old)[0], columns(old)) == (VERSION, columns("new.sqlite"))
    assert contents("home/store.sqlite.version-1") == before
    assert sorted(path.name for path in old.parent.iterdir()) == ["store.sqlite", "store.sqlite.version-1"]


def test_a_kill_halfway_leaves_the_store_as_it_was(old):
    before = contents(old)
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY], check=False).returncode == 9
    assert contents(old) == before
    with Store() as store:
        assert facts(store) == expected(FIRST)


def test_a_missing_column_is_an_error_and_not_its_own_name(old):
    with Store() as store, closing(sqlite3.connect(old)) as other:
        other.execute("ALTER TABLE trials DROP COLUMN tier")
        for read in (store.table, lambda: list(store.trials())):
            with pytest.raises(WorkbenchError, match="damaged"):
                read()


def test_a_dry_run_finds_an_old_stores_replies_and_leaves_it_alone(old, cli):
    before = old.read_bytes()
    assert "Cached calls: 4" in cli("run", "baseline/last-write", "--lengths", 8, "--problems", 1, "--dry-run").out
    assert (old.read_bytes(), list(old.parent.iterdir())) == (before, [old])


@pytest.mark.parametrize("is_current", [False, True])
def test_commands_that_only_read_need_no_writable_home(old, cli, monkeypatch, is_current):
    if is_current:
        Store().close()
    connect = database._connect

    def as_in_a_read_only_folder(location):
        # File modes would not stop a test that runs as root. A link to nowhere keeps SQLite from its log.
        if isinstance(location, Path) and not (log := Path(f"{location}-wal")).is_symlink():
            log.symlink_to("no/such/folder")
        return connect(location)

    monkeypatch.setattr(database, "_connect", as_in_a_read_only_folder)
    assert "cannot be written" in cli("run", "baseline/exact").err
    assert "made-up replies" in cli("runs").out
    assert cli("export", "runs.jsonl").code == 0
    assert len(Path("runs.jsonl").read_bytes().splitlines()) == 13


def test_the_docs_list_the_tables_columns():
    rows = [f"| `{column.name}` | {column.meaning} |" for column in TABLE_COLUMNS]
    assert [row for row in rows if row not in (ROOT / "docs" / "python.md").read_text(encoding="utf-8")] == []
