import datetime
import gzip
from random import Random
from zipfile import ZipFile

import pytest
from samples import save_workbook
from xlsxwriter import Workbook

import maskestra
from maskestra import InputError, limits
from maskestra.formats.tables.workbook import worksheets


def rows_of(path):
    return [row for sheet in worksheets(path) for row in sheet.rows.values()]


def test_a_workbooks_cells_are_text_as_shown_on_every_sheet(tmp_path, caplog):
    rows = [["call", "text", "day"], [7, 417, datetime.date(2024, 5, 3)], [7, True], [7, "#N/A"]]
    book = save_workbook(tmp_path / "a.xlsx", one=rows, notes=[["x"]], two=[["Text"], [2.5]])
    book["one"]["B2"].number_format = "00000"
    book.save(tmp_path / "a.xlsx")
    first, second = maskestra.read(tmp_path / "a.xlsx")
    assert first == {
        "id": "7",
        "utterances": [{"text": "00417", "day": "2024-05-03"}, {"text": "TRUE"}, {"text": "#N/A"}],
    }
    assert second == {"id": "a-two", "utterances": [{"text": "2.5"}]}
    assert 'the sheet "notes" has no text column' in caplog.text


def test_a_formula_reads_as_what_it_came_to(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["call", "text"])
        sheet.write_formula(1, 0, "=1+1", value=2)
        sheet.write_formula(1, 1, '=UPPER("a")', value="A")
    assert list(maskestra.read(tmp_path / "a.xlsx")) == [{"id": "2", "utterances": [{"text": "A"}]}]


def test_a_formula_without_a_result_is_its_own_text(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a"])
        sheet.write_formula(2, 1, "=) sure", value="")
    (tmp_path / "a.xlsx.gz").write_bytes(gzip.compress((tmp_path / "a.xlsx").read_bytes()))
    assert rows_of(tmp_path / "a.xlsx.gz") == [["text", ""], ["a", ""], ["", "=) sure"]]


def read_merged(folder, rows, *ranges):
    book = save_workbook(folder / "a.xlsx", coded=rows)
    for cells in ranges:
        book["coded"].merge_cells(cells)
    book.save(folder / "a.xlsx")
    return list(maskestra.read(folder / "a.xlsx"))


def test_a_merged_cell_counts_for_all_its_rows(tmp_path):
    rows = [
        ["Transcript"],
        ["call", "speaker", "text", "Codes"],
        [None, None, None, "first", "second"],
        ["c1", "Ana", "a", "ask", "tell"],
        [None, None, "b"],
        [None, "[the bell rings]"],
        ["c2", "Bo", "c", "ask"],
        [None, None, None, None, "tell"],
    ]
    header = ["A1:E1", "A2:A3", "B2:B3", "C2:C3", "D2:E2"]
    body = ["A4:A6", "B4:B5", "D4:D5", "B6:E6", "A7:A8", "C7:C8"]
    first, second = read_merged(tmp_path, rows, *header, *body)
    assert first.utterances == [
        {"speaker": "Ana", "text": "a", "first": "ask", "second": "tell"},
        {"speaker": "Ana", "text": "b", "first": "ask"},
        {"text": "[the bell rings]"},
    ]
    assert second.utterances == [{"speaker": "Bo", "text": "c", "first": "ask", "second": "tell"}]


def test_two_codes_beside_one_merged_text_are_refused_by_cell(tmp_path):
    with pytest.raises(InputError, match="cell B3: it differs from B2"):
        read_merged(tmp_path, [["text", "code"], ["a", "ask"], [None, "tell"]], "A2:A3")


def test_a_string_that_many_cells_share_counts_for_each(tmp_path, monkeypatch):
    rng = Random(0)
    with Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", *[rng.randbytes(2000).hex()] * 1000])
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 5_000_000)
    assert len(rows_of(tmp_path / "a.xlsx")) == 1001
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 3_000_000)
    with pytest.raises(InputError, match="unpacks to over"):
        rows_of(tmp_path / "a.xlsx")


def test_a_workbook_with_damaged_xml_is_read_or_refused(tmp_path):
    with Workbook(tmp_path / "whole.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["call", "turn", "text"], ["c", 1, "a"], ["c", 2.5, True]]):
            sheet.write_row(number, 0, row)
        sheet.merge_range("A2:A3", "c")
    with ZipFile(tmp_path / "whole.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    rng = Random(0)
    pieces = [b"", b"0", b"9" * 12, b"-1", b"<", b'"', b"Z", b"e", b"nan", b"\xff"]
    refused = 0
    for _ in range(300):
        name = rng.choice(["xl/worksheets/sheet1.xml"] * 4 + ["xl/sharedStrings.xml"])
        data = bytearray(parts[name])
        start = rng.randrange(len(data) // 2, len(data))
        data[start : start + rng.randrange(3)] = rng.choice(pieces)
        with ZipFile(tmp_path / "a.xlsx", "w") as archive:
            for member, content in (parts | {name: bytes(data)}).items():
                archive.writestr(member, content)
        try:
            list(maskestra.read(tmp_path / "a.xlsx"))
        except InputError as error:
            assert "a.xlsx" in str(error)
            refused += 1
    assert 0 < refused < 300
