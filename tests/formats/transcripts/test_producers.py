"""What holds for every producer's shape."""

import json
from contextlib import suppress
from random import Random

import docx
import pytest
from producers import SHAPES, random_turns

import maskestra
from maskestra import InputError
from maskestra.formats.format import File
from maskestra.formats.registry import format_of
from maskestra.formats.settings import Reading
from maskestra.formats.transcripts.listing import TRANSCRIPTS

TEXT_SHAPES = [name for name in SHAPES if not name.endswith(".json")]


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def assert_gives(path, shape, turns):
    (dialogue,) = maskestra.read(path)
    found = [(u.speaker, u.text, u.get("start")) for u in dialogue.utterances]
    assert found == [
        (shape.speaker(n, name), text, shape.start(n)) for n, (name, text) in enumerate(turns)
    ]


def test_every_format_has_a_shape():
    assert {shape.format for shape in SHAPES.values()} == {x.name for x in TRANSCRIPTS}


@pytest.mark.parametrize("name", SHAPES)
def test_random_dialogues_come_back(tmp_path, name):
    rng, shape = Random(name), SHAPES[name]
    for size in [*range(4, 24), 400]:
        turns = random_turns(rng, size)
        path = saved(tmp_path / name, shape.write(turns))
        assert_gives(path, shape, turns)
        assert format_of(File(path, Reading())).name == shape.format


@pytest.mark.parametrize("name", SHAPES)
def test_a_file_that_is_saved_again_reads_the_same(tmp_path, name):
    shape, turns = SHAPES[name], random_turns(Random(name), 9)
    text = shape.write(turns)
    for resaved in [
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.rstrip(),
        text.replace(" ", "\xa0") if name.endswith(".txt") and "-->" not in text else text,
        f"\n\n{text}\n\n",
        "\n".join(line + "  " for line in text.split("\n")),
        "\n".join(line.rstrip() for line in text.split("\n")),
    ]:
        assert_gives(saved(tmp_path / name, resaved), shape, turns)


@pytest.mark.parametrize("name", [name for name in SHAPES if name.endswith(".txt")])
def test_text_reads_the_same_in_word(tmp_path, name):
    shape, turns = SHAPES[name], random_turns(Random(name), 9)
    document = docx.Document()
    for line in shape.write(turns).splitlines():
        document.add_paragraph(line)
    document.save(tmp_path / "call.docx")
    assert_gives(tmp_path / "call.docx", shape, turns)


@pytest.mark.parametrize("name", TEXT_SHAPES)
def test_a_line_added_anywhere_is_kept_or_counted_or_refused(tmp_path, name, caplog):
    def reading_and_notes(lines):
        caplog.clear()
        dialogues = list(maskestra.read(saved(tmp_path / name, "\n".join(lines))))
        return json.dumps(dialogues), list(caplog.messages)

    lines = SHAPES[name].write(random_turns(Random(name), 5)).split("\n")
    _, usual_notes = reading_and_notes(lines)
    for place in range(len(lines) + 1):
        with suppress(InputError):
            reading, notes = reading_and_notes([*lines[:place], "Quokka ahead", *lines[place:]])
            assert "Quokka ahead" in reading or notes != usual_notes, place


@pytest.mark.parametrize("name", SHAPES)
def test_damage_gives_only_an_input_error(tmp_path, name):
    rng, shape = Random(name), SHAPES[name]
    whole = shape.write(random_turns(rng, 4))
    pieces = ["", "\n", "\n\n", "\t", " ", "\0", '"', ":", "[", "(", "<", ">>", "- ", "-->", ","]
    pieces += ["null", "[]", "{}", "9" * 30, "²", "٣", "1:02", " PM", "Q. ", "\x0c"]
    for trial in range(80):
        text = whole
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text) + 1)
            text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 5, 999]) :]
        try:
            format = shape.format if trial % 2 else None
            list(maskestra.read(saved(tmp_path / name, text), format=format))
        except InputError as error:
            assert name in str(error)


@pytest.mark.parametrize("format", TRANSCRIPTS, ids=lambda format: format.name)
def test_a_wrong_format_gives_only_an_input_error(tmp_path, format):
    turns = random_turns(Random(0), 3)
    for name, text in {"empty.txt": "", **{x: SHAPES[x].write(turns) for x in SHAPES}}.items():
        try:
            list(maskestra.read(saved(tmp_path / name, text), format=format.name))
        except InputError as error:
            assert name in str(error)
