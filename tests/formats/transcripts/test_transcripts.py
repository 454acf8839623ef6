import pytest

from maskestra import InputError


def vtt(*cues):
    return "WEBVTT\n\n" + "".join(
        f"00:{a:02}.000 --> 00:{b:02}.000\n{text}\n\n" for a, b, text in cues
    )


def test_a_sentence_is_joined_across_cues_even_when_someone_cuts_in(read):
    cues = [
        (0, 2, "<v A>Ask Dr."),
        (1, 2, "<v B>Mm"),
        (2, 3, "<v A>Lee about it."),
        (3, 4, "<v A>And"),
    ]
    cues += [(4, 5, "then?"), (20, 21, "<v B>Yes.</v><v A>x < 5, <c.red>I</c> <3 it")]
    assert read("a.vtt", vtt(*cues), ("speaker", "text", "start", "end")) == [
        ("A", "Ask Dr. Lee about it.", 0, 3),
        ("B", "Mm", 1, 2),
        ("A", "And", 3, 4),
        (None, "then?", 4, 5),
        ("B", "Yes.", 20, 21),
        ("A", "x < 5, I <3 it", 20, 21),
    ]


def test_a_name_holds_until_the_next_and_not_every_colon_follows_a_name(read):
    texts = [
        "Ana: We have\none rule.",
        "Note: it is short.",
        "It is this: be kind.",
        "Bo: Good.\nAna: Yes.",
    ]
    assert read("a.vtt", vtt(*((n, n + 1, text) for n, text in enumerate(texts)))) == [
        ("Ana", "We have one rule."),
        ("Ana", "Note: it is short."),
        ("Ana", "It is this: be kind."),
        ("Bo", "Good."),
        ("Ana", "Yes."),
    ]


def test_captions_without_punctuation_stay_apart_and_chinese_joins_without_a_space(read):
    assert len(read("a.vtt", vtt((0, 1, "so we went"), (1, 2, "and came back")))) == 2
    assert read("a.vtt", vtt((0, 1, "王：我们明天"), (1, 2, "再说。"))) == [
        ("王", "我们明天再说。")
    ]


def test_srt_without_blank_lines_or_with_too_many(read):
    text = "1\n0:00:01,5 --> 0:00:02,000\nA: One.\n2\n"
    text += "00:00:03,000 --> 00:00:04,000\n\nB: Two,\n\nthree.\n"
    assert read("a.srt", text, ("text", "start")) == [("One.", 1.5), ("Two, three.", 3)]


@pytest.mark.parametrize("name", ["a.vtt", "a.srt"])
@pytest.mark.parametrize(
    "timing", ["00:03.000 -> 00:04.000", "00:03.000 --> 00:x4.000", "00:03.000"]
)
def test_a_cue_with_damaged_times_is_never_dropped(read, name, timing):
    with pytest.raises(InputError, match=f"{name}, line 5: expected times"):
        read(name, f"00:01.000 --> 00:02.000\nA: one\n\n2\n{timing}\nB: two\n")


def test_a_typed_transcript_with_a_heading_and_wrapped_lines(read):
    text = (
        "Weekly call\nDate: 3 May\n\nDr. de Vries (chair): We meet\nat 10:30, see\nhttps://a.b/c\n"
    )
    text += "Q: Why?\nthe reason is: none\nAna (0:12):\nFine.\n"
    dialogue = read("a.txt", text, None)
    assert dialogue["preamble"] == "Weekly call\nDate: 3 May"
    assert dialogue.utterances == [
        {"speaker": "Dr. de Vries (chair)", "text": "We meet at 10:30, see https://a.b/c"},
        {"speaker": "Q", "text": "Why? the reason is: none"},
        {"speaker": "Ana", "text": "Fine.", "start": 12},
    ]
    assert read("a.txt", "bob_1: hi\nana lee: yes\n") == [("bob_1", "hi"), ("ana lee", "yes")]
    with pytest.raises(InputError, match='line 1: no line of the form "Name: text"'):
        read("a.txt", "Just some notes.\n")
