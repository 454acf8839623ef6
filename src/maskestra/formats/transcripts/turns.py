"""What the readers of text share: a file's lines, its turns, and the dialogue made of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import NO_BREAK_SPACE, File
from maskestra.formats.text import without_colours

TEXT = (".txt", ".docx")


class Line(NamedTuple):
    """A line that is not blank."""

    number: int
    text: str  # without surrounding space
    is_indented: bool
    follows_blank: bool


@dataclass(slots=True)
class Turn:
    """An utterance whose lines are still being collected."""

    number: int  # of its first line
    speaker: str | None
    lines: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)  # such as its start

    def utterance(self) -> dict[str, Any]:
        """The turn as an utterance, whose text is one line."""
        said = {"text": " ".join(filter(None, self.lines)), **self.fields}
        return {"speaker": self.speaker, **said} if self.speaker else said


def filled_lines(file: File) -> list[Line]:
    """The lines that are not blank. Call it through `file.once`."""
    found: list[Line] = []
    follows_blank = False
    for number, line in file.lines():
        if len(found) > 5 * limits.UTTERANCES or len(line) > 2 * limits.CHARACTERS:
            raise limits.too_much_speech(f"{file.path}, line {number}")
        line = without_colours(line)
        text = line.strip().replace(NO_BREAK_SPACE, " ")
        if text:
            found.append(Line(number, text, line[0].isspace(), follows_blank))
        follows_blank = not text
    return found


def split_at_headings(
    lines: Iterable[Line], turn_at: Callable[[Line, Turn | None], Turn | None]
) -> tuple[list[str], list[Turn]]:
    """The lines above the first turn, and the turns.

    `turn_at` is given a line and the turn so far. It returns the turn that the line opens, if any.
    """
    preamble: list[str] = []
    turns: list[Turn] = []
    for line in lines:
        turn = turn_at(line, turns[-1] if turns else None)
        if turn is not None:
            turns.append(turn)
        elif turns:
            turns[-1].lines.append(line.text)
        else:
            preamble.append(line.text)
    return preamble, turns


def dialogue_under_headings(
    file: File, turn_at: Callable[[Line, Turn | None], Turn | None]
) -> Iterator[Dialogue]:
    """The dialogue of a file that needs no more than `split_at_headings`."""
    return dialogue_of_turns(file, *split_at_headings(file.once(filled_lines), turn_at))


def dialogue_of_turns(
    file: File, preamble: Sequence[str], turns: Sequence[Turn], footer: Sequence[str] = ()
) -> Iterator[Dialogue]:
    """The file's one dialogue, which keeps the lines above and below the turns as fields."""
    if preamble and not turns:
        raise InputError(f"{file.path}: no line opens a turn in the way of this format.")
    if not turns:
        return
    raw: dict[str, Any] = {"id": file.stem, "utterances": [turn.utterance() for turn in turns]}
    if preamble:
        raw["preamble"] = "\n".join(preamble)
    if footer:
        raw["footer"] = "\n".join(footer)
    places = [f"{file.path}, line {turn.number}" for turn in turns]
    yield Dialogue.parse(raw, str(file.path), places)
