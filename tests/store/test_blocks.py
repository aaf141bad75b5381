"""Reading by blocks gives what reading every row gives, whatever happened to the store meanwhile."""

import sqlite3
from contextlib import closing

import pytest
from pandas.testing import assert_frame_equal

from statebench_core.formats.grid import Grid
from statebench_core.store import blocks
from statebench_core.store.columns import FRAME_COLUMNS
from statebench_core.store.store import Store
from tests.helpers import record

GRID = Grid(tiers="general", lengths=8, problems=3)


def sql(store, statement):
    with closing(sqlite3.connect(store.path)) as connection, connection:
        return connection.execute(statement).fetchall()


def assert_reads_true(store):
    in_another_order = FRAME_COLUMNS[::-1]
    assert_frame_equal(store.table(FRAME_COLUMNS), store.table(in_another_order), check_like=True)


@pytest.fixture
def spread(store):
    """One trial in each of three blocks, the first two of which are kept."""
    record(store, "baseline/exact", GRID, name="first")
    sql(store, f"UPDATE trials SET rowid = (rowid - 1) * {blocks.BLOCK} + 10")
    store.table(FRAME_COLUMNS)
    assert sql(store, "SELECT block FROM blocks") == [(0,), (1,)]
    return store


def test_new_trials_read_only_the_last_block_again(spread, monkeypatch):
    record(spread, "baseline/last-write", GRID)
    spans, read_rows = [], blocks.read_rows
    monkeypatch.setattr(blocks, "read_rows", lambda *given: spans.append(given[3:]) or read_rows(*given))
    assert len(spread.table(FRAME_COLUMNS)) == 6
    assert spans == [(2 * blocks.BLOCK, 3 * blocks.BLOCK - 1)]


@pytest.mark.parametrize(
    "change", ["UPDATE trials SET outcome = 'wrong' WHERE rowid = 10", "DELETE FROM trials WHERE rowid = 10"]
)
def test_a_change_by_another_program_shows(spread, change):
    sql(spread, change)
    assert (spread.table(FRAME_COLUMNS)["outcome"] == "correct").sum() == 2
    assert_reads_true(spread)


def test_keeping_blocks_is_no_change_of_the_store(spread):
    sql(spread, "DELETE FROM blocks")
    version = spread.version()
    spread.table(FRAME_COLUMNS)
    assert (len(sql(spread, "SELECT block FROM blocks")), spread.version()) == (2, version)
    record(spread, "baseline/last-write", GRID)
    assert spread.version() != version


def test_a_reader_neither_waits_for_a_writer_nor_changes_an_untouched_store(spread):
    sql(spread, "DELETE FROM blocks")
    with closing(sqlite3.connect(spread.path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert_reads_true(spread)
    with Store(spread.path, untouched=True) as untouched:
        assert_reads_true(untouched)
    assert sql(spread, "SELECT block FROM blocks") == []


def test_a_large_run_is_picked_out_of_the_blocks(spread, monkeypatch):
    record(spread, "baseline/last-write", GRID)
    [first] = [run.run_id for run in spread.runs() if run.name == "first"]
    by_rows = spread.table(FRAME_COLUMNS, first)
    monkeypatch.setattr(Store, "_is_large", lambda *_: True)
    assert len(by_rows) == 3
    assert_frame_equal(spread.table(FRAME_COLUMNS, first), by_rows)
