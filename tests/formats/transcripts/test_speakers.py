import pytest

from maskestra import InputError


def srt(*texts):
    return "".join(
        f"{n + 1}\n00:{n:02}:00,000 --> 00:{n:02}:02,000\n{text}\n\n"
        for n, text in enumerate(texts)
    )


def speakers(said):
    return [speaker for speaker, _ in said]


WRAPPED = "Uma: Two points.\nHall: booked.\nCatering: Monday.\nThat is it.\nIvo: Good.\n"


def test_doubt_is_refused_until_the_speakers_are_named(read):
    with pytest.raises(InputError, match=r"line 1: who are the speakers.*Catering.*--speakers"):
        read("a.txt", WRAPPED)
    assert read("a.txt", WRAPPED, speakers=["uma", "Ivo"]) == [
        ("Uma", "Two points. Hall: booked. Catering: Monday. That is it."),
        ("Ivo", "Good."),
    ]


def test_given_names_need_no_colon_and_a_forgotten_one_gets_a_warning(read, caplog):
    text = "Uma\nHello.\nIvo - Hi.\nZed: One.\nZed: Two.\n"
    assert speakers(read("a.txt", text, speakers=["Uma", "Ivo"])) == ["Uma", "Ivo"]
    assert '"Zed" opens 2 lines, but is not in --speakers' in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Uma: Two points.\nHall: Booked.\nThat is it.\n\nIvo: Good.\n\nZed: Yes.\n\nUma: Fine.\n",
        "Uma: Two points.\n  Hall: Booked.\n  That is it.\nIvo: Good.\nZed: Yes.\nUma: Fine.\n",
        "0:01 Uma: Two.\nHall: Booked.\nThat is\n0:05 Ivo: Good.\n0:07 Zed: Yes.\n0:09 Uma: So.",
        "1 Uma: Two points.\n2 Ivo: Good.\n3 Zed: Yes.\n4 Uma: Fine.\n",
        "Client: Acme\nDate: 3 May\n\nUma: Two points.\nIvo: Good.\nZed: Yes.\nUma: Fine.\n",
        "**Uma:** Two points.\n**Ivo**: Good.\n[Zed]: Yes.\nUma\tFine.\n",
    ],
)
def test_the_layout_tells_a_speaker_from_a_word(read, text):
    assert speakers(read("a.txt", text)) == ["Uma", "Ivo", "Zed", "Uma"]


def test_a_list_within_a_turn_keeps_its_numbers(read):
    assert read("a.txt", "Uma: Bring\n1. rope\n2. tea\n3. maps\nIvo: Yes.\n") == [
        ("Uma", "Bring 1. rope 2. tea 3. maps"),
        ("Ivo", "Yes."),
    ]


def test_a_heading_that_keeps_talking_is_a_role(read):
    text = "Tester: Ready?\nSubject: Yes.\nTester: Go.\nSubject: Done.\n"
    assert speakers(read("a.txt", text)) == ["Tester", "Subject"] * 2


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Hello all.", "Verdict: It works.", "Why?", "Luck."], [None] * 4),
        (["Ondertitels: Studio Noord", "Who is there?", "Me."], [None] * 3),
        (["Uma: Today we bake", "a rye loaf.", "Get flour."], ["Uma"] * 3),
        (["Uma: Hi.", "So.", "Ivo: Hi.", "Well.", "Big news: we won."], ["Uma"] * 2 + ["Ivo"] * 3),
        (["Uma: Hi.", "Uma: So.", "Hm.", "Ivo: Yes."], ["Uma", "Uma", None, "Ivo"]),
        (["Uma: Hi.", "Uma: So we", "left.", "Ivo: Yes."], ["Uma", "Uma", "Uma", "Ivo"]),
        ([">> UMA: Paid?", "Well?", ">> No. >> IVO: Yes."], ["UMA", "UMA", None, "IVO"]),
        (["Uma: Cold?", "- Very.\n-Yes.", "-5 at noon."], ["Uma", None, None, None]),
    ],
)
def test_captions_name_speakers_only_by_habit(read, texts, expected):
    assert speakers(read("a.srt", srt(*texts))) == expected


def test_a_mark_keeps_an_unfinished_sentence_apart_from_the_next_turn(read):
    assert read("a.srt", srt("- I only meant\n- stop there.")) == [
        (None, "I only meant"),
        (None, "stop there."),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A line of prose.\n" * 12 + "Moral: be kind.\n", "line 13: most of the file stands above"),
        ("Uma: log\n1.2.2026 uma > hi\n1.2.2026 ivo > yo\n", "look like a chat log"),
        ("speaker\ttext\nUma\tHi.\n", "header of a table"),
    ],
)
def test_a_file_that_is_half_understood_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read("a.txt", text)


def test_times_of_day_count_from_midnight(read):
    text = "[12:05 AM] Uma: Up?\nIvo (1:05 p.m.): Now.\n[2026-02-01 14:30] Uma: Good.\n"
    assert read("a.txt", text, ("speaker", "start", "date")) == [
        ("Uma", 300, None),
        ("Ivo", 47100, None),
        ("Uma", 52200, "2026-02-01"),
    ]


def test_a_word_that_is_also_a_name_speaks_only_where_no_line_is_wrapped(read):
    assert speakers(read("a.txt", "Uma: Tea?\nNo: Please.\nIvo: Here.\n")) == ["Uma", "No", "Ivo"]
    wrapped = "Uma: Was it\nlate?\nNo: It was early.\nIvo: Good.\nUma: Yes.\n"
    assert speakers(read("a.txt", wrapped)) == ["Uma", "Ivo", "Uma"]


def test_a_heading_that_takes_turns_is_in_doubt_unless_it_marks_notes(read):
    text = "Uma: Who paid?\n{0}: The club.\nUma: When?\n{0}: In May.\n"
    with pytest.raises(InputError, match=r"line 2: who are the speakers.*Source"):
        read("a.txt", text.format("Source"))
    assert speakers(read("a.txt", text.format("Note"))) == ["Uma", "Uma"]


@pytest.mark.parametrize("turns", [1, 5])
def test_a_recurring_label_that_is_always_indented_is_in_doubt(read, turns):
    text = (
        "Uma: Two things.\n  Question: Who?\n  Question: When?\n" + "Ivo: Me.\nUma: So.\n" * turns
    )
    with pytest.raises(InputError, match=r"line 2: who are the speakers. Each of Question could"):
        read("a.txt", text)


def test_a_nickname_within_a_cue_is_addressed(read):
    said = read("a.srt", srt("Uma: Wait.\nkit: look.", "Ivo: Yes.", "Uma: So.\nkit: thanks."))
    assert said == [("Uma", "Wait. kit: look."), ("Ivo", "Yes."), ("Uma", "So. kit: thanks.")]


@pytest.mark.parametrize(
    ("texts", "line"),
    [
        (["uma: who?\nmo: you?", "kit: no\nmo: look", "uma: so"], 2),
        (["Uma: Hi.", "mo: look.", "Ivo: Yes.", "So.", "mo: thanks.", "Hm.", "mo: bye."], 6),
        (["hello", "mo: look", "yes", "kit: thanks", "so", "mo: again", "hm", "kit: bye"], 6),
    ],
)
def test_a_nickname_that_may_speak_or_be_addressed_is_in_doubt(read, texts, line):
    with pytest.raises(InputError, match=f"line {line}: who are the speakers.*mo could"):
        read("a.srt", srt(*texts))


def test_captions_may_name_every_speaker_by_nickname(read):
    texts = ["uma: hi", "so", "kit: yes", "well", "uma: good", "kit: bye"]
    assert speakers(read("a.srt", srt(*texts))) == ["uma", "uma", "kit", "kit", "uma", "kit"]


def test_a_colon_in_prose_makes_no_speaker(read):
    text = "We set off early.\nVerdict: Too early.\nIt was dark.\nNobody came.\n"
    with pytest.raises(InputError, match=r'line 2: "Verdict" could be.*--format whisper-text'):
        read("a.txt", text)
