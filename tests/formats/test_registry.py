import json
from pathlib import Path

import pytest
from samples import SAID, TEXTS, UNITS

import maskestra
from maskestra import Dialogue, InputError
from maskestra.formats import registry
from maskestra.formats.format import Format, Specificity, any_file


def saying(text, name, specificity=Specificity.PRODUCER, left_out=0):
    def read(file):
        file.leave_out("page number", left_out)
        yield Dialogue.parse({"utterances": [{"text": text}]}, str(file.path))

    return Format(name, (".txt",), any_file, read, specificity)


def test_the_most_specific_signature_wins_in_any_order(read, monkeypatch):
    formats = [saying("wrong", "a", Specificity.LAYOUT), saying("right", "b")]
    for ordered in (formats, formats[::-1]):
        monkeypatch.setattr(registry, "FORMATS", ordered)
        assert read("a.txt", "x") == [(None, "right")]


def test_two_alike_are_refused_only_if_they_differ(read, monkeypatch):
    monkeypatch.setattr(registry, "FORMATS", [saying("same", "a"), saying("same", "b")])
    assert read("a.txt", "x") == [(None, "same")]
    monkeypatch.setattr(registry, "FORMATS", [saying("one", "a"), saying("two", "b")])
    with pytest.raises(InputError, match=r"a\.txt: it fits the formats a and b.*--format"):
        read("a.txt", "x")
    assert read("a.txt", "x", format="b") == [(None, "two")]


def test_a_file_that_fits_none_is_refused_with_what_was_seen(read):
    with pytest.raises(InputError, match=r"line 2: .* keys who, said\..*--columns\.text.*--format"):
        read("a.jsonl", "\n" + json.dumps({"who": "A", "said": "Hi"}))


def test_a_named_format_reads_any_ending_and_picks_from_a_folder(read, tmp_path):
    with pytest.raises(InputError, match=r"unknown file type.*--format"):
        read("a.text", TEXTS["typed.txt"])
    assert read("a.text", TEXTS["typed.txt"], format="typed") == SAID
    (tmp_path / "b.txt").write_text("Not a transcript.")
    (tmp_path / "c.json").write_text(json.dumps({"utterances": UNITS}))
    assert list(maskestra.read(tmp_path, format="dialogues")) == [{"utterances": UNITS}]
    with pytest.raises(InputError, match=r"--format: 'word' is not one of .*typed"):
        maskestra.read(tmp_path, format="word")


def test_what_is_left_out_is_counted_in_one_note(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(registry, "FORMATS", [saying("Hi", "a", left_out=2)])
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text("x")
    list(maskestra.read(tmp_path))
    assert caplog.messages == [f"{tmp_path / 'a.txt'} and 2 other files: left out 6 page numbers."]


def test_no_two_formats_share_a_name():
    names = [format.name for format in registry.FORMATS]
    assert len(set(names)) == len(names)


def test_the_manual_names_every_format():
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")
    assert [x.name for x in registry.FORMATS if f"`{x.name}`" not in manual] == []
