"""Whisper's .tsv and whisper.cpp's .csv, whose `start` and `end` are in milliseconds."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import File, Format
from maskestra.formats.tables.milliseconds import FASTEST, WHOLE_MILLISECONDS
from maskestra.formats.transcripts.turns import Line, Turn, dialogue_of_turns, filled_lines

# A spreadsheet may have saved it again, with quotes, another separator or empty columns.
_HEADER = re.compile(
    r'[" ]*start[" ]*(?P<separator>[,;\t|])[" ]*end[" ]*\1'
    r'(?P<speaker>[" ]*speaker[" ]*\1)?[" ]*text[" ]*\1*',
    re.I,
)
_ROW = re.compile(rf'(?:[" ]*{WHOLE_MILLISECONDS.pattern}[" ]*(?:[,;\t|]|$)){{2}}')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_EMPTY_ROW = re.compile(r'[,;\t| "]*')
TITLE_LINES = 20


def fits(file: File) -> bool:
    """Whether it has just these columns, and whole numbers that are too large for seconds."""
    usual = [text for text in file.head if _HEADER.fullmatch(text) or _ROW.match(text)]
    if len(usual) <= len(file.head) / 2:  # a few damaged rows are for `read` to refuse
        return False
    lines = [Line(0, text, is_indented=False, follows_blank=False) for text in usual]
    try:
        _, turns = _turns_in(lines, file)
    except InputError:
        return False
    milliseconds = sum(1000 * (turn.fields["end"] - turn.fields["start"]) for turn in turns)
    return milliseconds > FASTEST * sum(len(turn.lines[0]) for turn in turns)


def read(file: File) -> Iterator[Dialogue]:
    """One utterance for each row, with its times in seconds."""
    return dialogue_of_turns(file, *_turns_in(file.once(filled_lines), file))


def _turns_in(lines: list[Line], file: File) -> tuple[list[str], list[Turn]]:
    """The lines above the header, and the rows."""
    lines = [line for line in lines if not _EMPTY_ROW.fullmatch(line.text)]
    headers = (_HEADER.fullmatch(line.text) for line in lines[:TITLE_LINES])
    top, header = next(((n, match) for n, match in enumerate(headers) if match), (0, None))
    if header is None:
        raise InputError(f"{file.path}, line 1: expected the columns start, end and text.")
    separator = header["separator"]
    rows = [line for line in lines[top + 1 :] if line.text != header.string]
    turns = [_turn_at(line, separator, bool(header["speaker"]), file) for line in rows]
    empty_columns = len(header.string) - len(header.string.rstrip(separator))
    for turn in turns:
        turn.lines[0] = turn.lines[0].removesuffix(separator * empty_columns)
    if separator != "\t" or '"' in header.string or _has_doubled_quotes(turns):
        _unquote(turns)
    return [line.text.rstrip(separator) for line in lines[:top]], turns


def _turn_at(line: Line, separator: str, has_speaker: bool, file: File) -> Turn:
    """The text is last, so all that follows the other cells belongs to it."""
    leading = 3 if has_speaker else 2
    cells = [*line.text.split(separator, leading), "", ""]
    start, end, speaker = (cell.strip('" ') for cell in cells[:3])
    if not all(map(WHOLE_MILLISECONDS.fullmatch, (start, end))):
        where = f"{file.path}, line {line.number}"
        raise InputError(f"{where}: expected a start and an end in whole milliseconds.")
    turn = Turn(line.number, None, ["".join(cells[leading : leading + 1]).strip()])
    turn.fields = {"start": float(start) / 1000, "end": float(end) / 1000}
    if has_speaker and speaker not in ("", "?"):
        turn.speaker = f"speaker {speaker}" if speaker.isdecimal() else speaker
    return turn


def _has_doubled_quotes(turns: list[Turn]) -> bool:
    """Whisper's .tsv has no quoting, so a quote is speech unless a spreadsheet has been at it."""
    texts = [turn.lines[0] for turn in turns if '"' in turn.lines[0]]
    return all(map(_QUOTED.fullmatch, texts)) and any('""' in text for text in texts)


def _unquote(turns: list[Turn]) -> None:
    for turn in turns:
        quoted = _QUOTED.fullmatch(turn.lines[0])
        if quoted:
            turn.lines[0] = quoted[1].replace('""', '"').strip()


FORMAT = Format("whisper-table", (".tsv", ".csv"), fits, read)
