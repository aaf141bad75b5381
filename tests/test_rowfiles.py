import csv
from pathlib import Path

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.rowfiles import read_rows


def read(data):
    Path("rows").write_bytes(data)
    return list(read_rows(Path("rows"), ["name", "reply"]))


def test_a_long_cell_is_read_without_changing_the_limit_for_other_readers():
    reply = "word\n" * 100_000
    rows = read(f'\nname,reply\na,"{reply}"\nb,short\n'.encode())
    assert rows == [
        ("rows, line 3", {"name": "a", "reply": reply}),
        ("rows, line 100004", {"name": "b", "reply": "short"}),
    ]
    assert csv.field_size_limit() == 131_072


@pytest.mark.parametrize("reply", ["café", "Voilà l’été pour 5 € de plus", "é"])
def test_windows_text_far_into_a_file_is_read(reply):
    rows = read(("name,reply\n" + "a,b\n" * 30_000 + f"c,{reply}\n").encode("cp1252"))
    assert rows[-1][1] == {"name": "c", "reply": reply}


def test_another_code_page_is_refused_with_its_line():
    with pytest.raises(WorkbenchError, match=r"rows, line 3 is not .* Save it as UTF-8"):
        read("name,reply\na,b\nc,Выполните шаги по порядку и следите за значениями\n".encode("cp1251"))


@pytest.mark.parametrize("ending", ["b", 'b,"cut', 'b,"two\nlines\n', '"b'])
def test_a_csv_file_cut_in_a_row_says_so_with_the_line(ending):
    with pytest.raises(WorkbenchError, match="rows, line 3: the file ends early"):
        read(f"name,reply\na,whole\n{ending}".encode())


@pytest.mark.parametrize("ending", ['{"name": "cu', '{"name": 1', '{"name": "b",'])
def test_a_json_lines_file_cut_in_a_row_says_so_with_the_line(ending):
    with pytest.raises(WorkbenchError, match=r"rows, line 2 .* the file ends early"):
        read(f'{{"name": "a"}}\n{ending}'.encode())


@pytest.mark.parametrize("ending", ['b,"whole"', "b,", "b\n"])
def test_a_last_row_needs_no_line_end_or_else_no_empty_cells(ending):
    assert [row["name"] for _, row in read(f"name,reply\na,whole\n{ending}".encode())] == ["a", "b"]
