"""What single producers do, beyond the shape that `test_producers.py` writes."""

import json
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import maskestra
from maskestra import InputError, limits


def test_zoom_chat_has_replies_reactions_and_recipients(read):
    text = (
        "09:00:01 From Uma to Everyone:\n\tWho has the key to the shed?\n"
        "09:00:05 From Ivo to Uma(Direct Message):\n\tSee:\n\t08:00:00 From Zed to Ivo: hi\n"
        '09:00:07 From Zed to Everyone:\n\tReacted to "Who has the key to t..." with 👍\n'
        '09:00:09 From Zed to Everyone:\n\tReplying to "Who has the key to t..."\n\t\n\tI do.\n'
        '09:00:11 From Uma to Everyone:\n\tReplying to "Gone"\n\n\tPity.\n'
    )
    assert read("a.txt", text, ("text", "to", "event", "reply_to", "quote")) == [
        ("Who has the key to the shed?", "Everyone", None, None, None),
        ("See: 08:00:00 From Zed to Ivo: hi", "Uma(Direct Message)", None, None, None),
        ('Reacted to "Who has the key to t..." with 👍', "Everyone", True, None, None),
        ("I do.", "Everyone", None, 0, None),
        ("Pity.", "Everyone", None, None, "Gone"),
    ]


def test_teams_counts_its_notices_and_keeps_one_in_another_language(read, caplog):
    text = "Uma   0:03\nWe started transcription\nIvo joined the meeting\nIvo   0:09\nJa.\n"
    dialogue = read("a.txt", text + "Uma hat die Transkription beendet\n", None)
    assert [u.text for u in dialogue.utterances] == ["We started transcription", "Ja."]
    assert dialogue["footer"] == "Uma hat die Transkription beendet"
    assert "left out 1 meeting notice." in caplog.text


def test_older_teams_writes_milliseconds_without_padding(read):
    text = "WEBVTT\n\n0:0:5.50 --> 0:0:6.500\n<v Uma>Hi.</v>\n"
    assert read("a.vtt", text, ("start", "end")) == [(5.05, 6.5)]
    assert read("a.vtt", text.replace("0:0:", "0:10:"), ("start",)) == [(605.05,)]


def test_otter_with_a_title_or_without_speakers(read):
    title = "Walk\nMon, Feb 02, 2026 9:10AM • 12:40\nSUMMARY KEYWORDS\nshed, key\nSPEAKERS\nUma\n"
    assert read("a.txt", title + "\nUma 00:01\nWhen?\n\nIvo 00:04\n10:30\n") == [
        ("Uma", "When?"),
        ("Ivo", "10:30"),
    ]
    assert read("a.txt", "0:01  \nWhen?\n\n0:04  \nSoon.\n") == [(None, "When?"), (None, "Soon.")]


def test_a_deposition_with_title_pages_and_numbered_lines(read, caplog):
    first = ["IN THE COUNTY COURT", "For the Plaintiff: Hale and Co", *[""] * 6, "BY MR. HALE:"]
    first += ["Q.   Is this Exhibit", "A. or another?"]
    second = ["A.   Another.", "MS. ROY: Objection.", "(Pause.)", "Q    Which?", *[""] * 6]
    second += ["A    The lease."]
    text = "".join(
        f"{'Page':>40} {page}\n" + "".join(f"{n:2}   {line}\n" for n, line in enumerate(lines, 1))
        for page, lines in enumerate([first, second], 1)
    )
    assert read("a.txt", text, ("speaker", "text", "examiner")) == [
        ("Q", "Is this Exhibit A. or another?", "MR. HALE"),
        ("A", "Another.", None),
        ("MS. ROY", "Objection. (Pause.)", None),
        ("Q", "Which?", "MR. HALE"),
        ("A", "The lease.", None),
    ]
    assert "left out 22 line or page numbers, 1 page header." in caplog.text


def test_a_deposition_with_times_in_the_margin(read):
    lines = ["Q.  Did you", "Go Home?", "A.  Yes.", "Q.  When?", "A.  Late."]
    text = "".join(f"{n}  {line}     10:02:0{n}\n" for n, line in enumerate(lines, 1))
    assert read("a.txt", text)[:2] == [("Q", "Did you Go Home?"), ("A", "Yes.")]


def test_meets_footer_in_another_language(read):
    text = "00:00:00\nUma: Hallo.\nIvo: Tag.\nTranskription beendet nach 00:01:40\n"
    assert read("a.txt", text) == [("Uma", "Hallo."), ("Ivo", "Tag.")]


def test_meets_captions_have_two_speakers_in_a_cue(read):
    text = "WEBVTT\n\n00:01.000 --> 00:04.000\n(Uma)\nReady?\n-\n \n(Ivo)\nYes.\n"
    assert read("a.vtt", text) == [("Uma", "Ready?"), ("Ivo", "Yes.")]


def test_a_table_in_whole_seconds_is_not_whispers(read):
    text = "start\tend\ttext\n0\t3\tIs the gate shut?\n3\t4\tYes.\n"
    assert read("a.tsv", text, ("end",)) == [("3",), ("4",)]


def test_whispers_table_after_a_spreadsheet(read):
    text = 'start\tend\ttext\n0\t1500\t"Say ""when""."\n1500\t3000\t"Now, please."\n\t\t\n'
    assert read("a.tsv", text, ("text", "end")) == [('Say "when".', 1.5), ("Now, please.", 3)]
    text = "start;end;speaker;text\n0;1500;1; Yes, now.\n1500;3000;?; Hm.\n"
    assert read("a.csv", text) == [("speaker 1", "Yes, now."), (None, "Hm.")]


def test_a_damaged_row_of_whispers_table_is_refused(read):
    with pytest.raises(InputError, match="line 3: expected a start and an end"):
        read("a.tsv", "start\tend\ttext\n0\t1500\tOne.\nsoon\t3000\tTwo.\n3000\t4000\tSo.\n")


def test_whispers_plain_text_needs_its_format(read):
    with pytest.raises(InputError, match="--format whisper-text"):
        read("a.txt", "Is it far?\nTwo miles.\n")
    assert len(read("a.txt", "Is it far?\nTwo miles.\n", format="whisper-text")) == 2


def test_aws_channels_are_put_in_order_of_time(read):
    def items(*words):
        times = [{"start_time": str(t), "end_time": str(t + 0.4)} if t else {} for t, _ in words]
        return [
            x | {"alternatives": [{"content": w}]} for x, (_, w) in zip(times, words, strict=True)
        ]

    channels = [
        {
            "channel_label": "ch_0",
            "items": items((1, "Your"), (2, "name"), (0, "?"), (5, "Thanks")),
        },
        {"channel_label": "ch_1", "items": items((1.5, "Uma"), (0, "."))},
    ]
    job = {"results": {"transcripts": [], "channel_labels": {"channels": channels}}}
    assert read("a.json", json.dumps(job)) == [
        ("ch_0", "Your name?"),
        ("ch_1", "Uma."),
        ("ch_0", "Thanks"),
    ]


def test_single_words_are_joined_into_sentences(read, tmp_path):
    sentences = ["We walked up the long hill and down again to the old mill by the river.", "Why?"]
    words = list(enumerate(" ".join(sentences).split()))
    segments = [{"startTime": n, "endTime": n + 0.5, "body": word} for n, word in words]
    assert read("a.json", json.dumps({"segments": segments}), ("text",)) == [
        (x,) for x in sentences
    ]

    spans = [{"start": 1000 * n, "end": 1000 * n + 500, "text": word} for n, word in words]
    job = {"status": "completed", "audio_url": "a", "text": "", "words": spans, "utterances": None}
    dialogue = read("a.json", json.dumps(job | {"summarization": True, "summary": "A walk."}), None)
    assert [(u.text, u["start"]) for u in dialogue.utterances] == [(sentences[0], 0), ("Why?", 16)]
    assert dialogue.summary is None and dialogue["assemblyai_summary"] == "A walk."
    maskestra.write([dialogue], tmp_path / "stored.jsonl")
    assert list(maskestra.read(tmp_path / "stored.jsonl")) == [dialogue]


def test_word_has_tables_and_tracked_changes(tmp_path, caplog):
    document = docx.Document()
    table = document.add_table(0, 2)
    for cells in [("Speaker", "Text"), ("Uma", "Is it\nfar?"), ("Ivo", "It is ")]:
        for cell, text in zip(table.add_row().cells, cells, strict=True):
            cell.text = text
    paragraph = table.cell(2, 1).paragraphs[0]._p
    for change in [
        "<w:del {}><w:r><w:delText>far</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>near.</w:t></w:r></w:ins>",
    ]:
        paragraph.append(parse_xml(change.format(nsdecls("w"))))
    document.save(tmp_path / "a.docx")
    (dialogue,) = maskestra.read(tmp_path / "a.docx")
    assert dialogue.utterances == [
        {"speaker": "Uma", "text": "Is it far?"},
        {"speaker": "Ivo", "text": "It is near."},
    ]
    assert "left out 1 tracked deletion." in caplog.text


def test_a_word_file_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with ZipFile(tmp_path / "a.docx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2**22)
    with pytest.raises(InputError, match="unpacks to over"):
        list(maskestra.read(tmp_path / "a.docx"))


@pytest.mark.parametrize("ending", ["tsv", "xlsx"])
def test_whispers_table_with_a_column_added(read, tmp_path, ending):
    text = "start\tend\ttext\tlabel\n0\t1500\tIs it shut?\tq\n1500\t3000\tYes, it is.\t\n"
    dialogue = read("a.tsv", text, None)
    maskestra.write([dialogue], tmp_path / f"again.{ending}")
    for version in (dialogue, *maskestra.read(tmp_path / f"again.{ending}")):
        times = [(float(u["start"]), float(u["end"]), u.get("label")) for u in version.utterances]
        assert times == [(0, 1.5, "q"), (1.5, 3, None)]


@pytest.mark.parametrize("end", ["11", "24000", "1500.25"])
def test_offsets_samples_and_fractions_are_not_whispers_milliseconds(read, end):
    assert read("a.csv", f"start,end,text,label\n0,{end},Is it shut?,q\n", ("end",)) == [(end,)]


def test_zoom_chat_in_an_unknown_language_is_refused(read):
    with pytest.raises(InputError, match=r"line 1: the words .* unknown language"):
        read("meeting_saved_chat.txt", "09:00:01 Frá Uma til Allra:\n\tHalló.\n")


@pytest.mark.parametrize(
    "text",
    [
        "Audiodatei\na.m4a\nTranskript\n00:00:01 Speaker 1\nWann?\n00:00:04 Speaker 2\nBald.\n",
        "Audio file\na.m4a\nTranscript\nSpeaker 1\nWann?\nSpeaker 2\nBald.\n",
        "Speaker 1\n0:01\nWann?\nSpeaker 2\n0:04\nBald.\n",
        "**Speaker 1** 0:01\nWann?\n**Speaker 2** 0:04\nBald.\n",
    ],
)
def test_other_headings_of_word_and_teams(read, text):
    assert read("a.txt", text) == [("Speaker 1", "Wann?"), ("Speaker 2", "Bald.")]


def test_chapters_with_times_are_no_speakers(read):
    text = "00:00:01 Welcome\nUma: Hi.\nIvo: Hi.\n00:04:00 The Shed\nUma: Well.\nIvo: Yes.\n"
    assert [speaker for speaker, _ in read("a.txt", text)] == ["Uma", "Ivo"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "00003:23  Q.  Was it\n      24  late?\n      25  CROSS-EXAMINATION\n"
        "00004:01  A.  Not\n      02  very.\n",
        "·1· · ·Q.· ·Was it\n·2· ·late?\n·3· ·\n·4· · ·A.· ·Not\n·5· ·very.\n",
    ],
)
def test_a_deposition_with_pages_or_dots_in_the_margin(read, text):
    assert read("a.txt", text) == [("Q", "Was it late?"), ("A", "Not very.")]


def test_whisper_cpps_turn_marks_are_no_speech(read, caplog):
    text = "[00:01.000 --> 00:02.000]  Ready? [SPEAKER_TURN]\n[00:02.000 --> 00:03.000]  Yes.\n"
    assert read("a.txt", text) == [(None, "Ready?"), (None, "Yes.")]
    assert "left out 1 turn mark." in caplog.text


def test_youtubes_json_has_its_own_ending_and_marks_new_speakers(read):
    texts = ["We were", "going to", ">> stop there."]
    events = [{"tStartMs": 900 * n, "segs": [{"utf8": x}]} for n, x in enumerate(texts)]
    said = read("a.en.json3", json.dumps({"events": events}, indent=1), ("text", "start"))
    assert said == [("We were going to", 0), ("stop there.", 1.8)]
