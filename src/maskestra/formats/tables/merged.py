"""Merged cells. A workbook stores a merged range's value in its first cell only."""

from bisect import bisect_left, bisect_right

from maskestra.errors import InputError
from maskestra.formats.tables.cells import cell_name
from maskestra.formats.tables.worksheets import Place, Worksheet


def unmerged(sheet: Worksheet, top: int, text: int, where: str) -> dict[int, list[str]]:
    """The header and the rows below it, with each merged value in all the cells that show it.

    `top` is the header's row, `text` is the text's column, and `where` names the sheet.
    """
    rows = {number: cells for number, cells in sheet.rows.items() if number >= top}
    if not sheet.merged:
        return rows
    rows = {number: cells.copy() for number, cells in rows.items()}
    numbers = list(rows)
    width = len(rows[top])
    cells_left = len(rows) * width
    tall_texts = []
    for (first_row, left), (last_row, right) in sheet.merged:
        if first_row not in rows or left >= width:
            continue
        covered = numbers[bisect_left(numbers, first_row) : bisect_right(numbers, last_row)]
        columns = range(left, min(right + 1, width))
        cells_left -= len(covered) * len(columns)
        if cells_left < 0:
            raise InputError(f"{where}: its merged cells overlap. Repair the workbook.")
        value = rows[first_row][left]
        if text in columns:
            tall_texts.append(covered)
            if first_row > top:  # a remark across the row is a text, and not a speaker as well
                rows[first_row][left] = ""
            columns = range(text, text + 1)
        elif first_row == top:
            columns = range(left, left + 1)  # two columns cannot have one name
        for number in covered:
            for column in columns:
                rows[number][column] = value
    for covered in tall_texts:
        _keep_one_row(rows, covered, top, where)
    return rows


def _keep_one_row(rows: dict[int, list[str]], covered: list[int], top: int, where: str) -> None:
    """Rows that share a text are one utterance, or one header whose lower names count."""
    first, *others = [number for number in covered if number in rows] or [top]
    for number in others:
        for column, cell in enumerate(rows.pop(number)):
            above = rows[first][column]
            if cell.strip() and above.strip() and cell != above and first != top:
                raise _two_values((first, column), (number, column), where)
            if cell.strip():
                rows[first][column] = cell


def _two_values(upper: Place, lower: Place, where: str) -> InputError:
    return InputError(
        f"{where}, cell {cell_name(*lower)}: it differs from {cell_name(*upper)}, but their rows "
        "share one merged text. Unmerge the text, or put both values in one cell."
    )
