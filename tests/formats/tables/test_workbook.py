import datetime

from samples import save_workbook
from xlsxwriter import Workbook

import maskestra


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
