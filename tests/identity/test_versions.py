"""Which dialogues are one, and what merging them gives."""

from copy import deepcopy
from random import Random

import numpy as np
import pytest
from talk import calls, sentence

from maskestra.dialogue import Dialogue
from maskestra.formats.units import recut
from maskestra.identity.fingerprints import Fingerprints
from maskestra.identity.merging import Merger
from maskestra.identity.search import stock_contents
from maskestra.identity.turns import WithGaps, gaps_in
from maskestra.identity.versions import Version, families, merge_family


def parsed(raw):
    return Dialogue.parse(deepcopy(raw), "test")


def merge(*files):
    """The distinct dialogues of some files, and the number of labels that changed."""
    dialogues = [parsed(raw) for file in files for raw in file]
    numbers = np.repeat(np.arange(len(files)), [len(file) for file in files])
    prints = Fingerprints.joined([Fingerprints.of_dialogues(map(parsed, file)) for file in files])
    family = families(prints, numbers, np.ones(len(numbers), bool), stock_contents(prints, numbers))
    merger, distinct = Merger({"label", "links"}), []
    for first in dict.fromkeys(family):
        members = np.flatnonzero(family == first).tolist()
        versions = [Version(dialogues[n], frozenset([numbers[n]]), (n,)) for n in members]
        distinct += [version.dialogue for version in merge_family(versions, merger)]
    return distinct, merger.changed.total()


def labels(dialogue):
    return [utterance.get("label") for utterance in dialogue["utterances"]]


def texts(dialogue):
    return [utterance["text"] for utterance in dialogue["utterances"]]


def blanked(dialogue):
    said = [{k: x for k, x in u.items() if k != "label"} for u in dialogue["utterances"]]
    return {**dialogue, "utterances": said}


def rows(dialogue, turns, **fields):
    """A filtered sheet's rows, with their turn numbers."""
    said = [{**dialogue["utterances"][turn - 1], "turn": str(turn), **fields} for turn in turns]
    return {**dialogue, "utterances": said}


def with_typo(dialogue, rng):
    changed = deepcopy(dialogue)
    utterance = rng.choice(changed["utterances"])
    place = rng.randrange(len(utterance["text"]) - 1)
    utterance["text"] = utterance["text"][:place] + "x" + utterance["text"][place:]
    return changed


CHANGES = {
    "the same": lambda dialogue, rng: dialogue,
    "a typo": with_typo,
    "sentences": lambda dialogue, rng: recut(parsed(dialogue), "sentence"),
    "turns": lambda dialogue, rng: recut(parsed(dialogue), "turn"),
    "turns with a typo": lambda dialogue, rng: with_typo(recut(parsed(dialogue), "turn"), rng),
    "filtered": lambda dialogue, rng: rows(dialogue, sorted(rng.sample(range(1, 13), 7))),
    "capitals": lambda dialogue, rng: {
        "utterances": [u | {"text": f" {u['text'].upper()}"} for u in dialogue["utterances"]]
    },
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("one_file", [False, True])
def test_a_version_under_another_id_is_the_same_dialogue_and_its_blanks_erase_nothing(
    change, one_file
):
    rng, originals = Random(0), calls(40, seed=1)
    again = [CHANGES[change](blanked(d), rng) | {"id": f"copy {d['id']}"} for d in originals]
    distinct, changed = merge(originals + again) if one_file else merge(originals, again)
    assert (len(distinct), changed) == (40, 0)
    for original, merged in zip(originals, distinct, strict=True):
        if change == "sentences":
            original = recut(parsed(original), "sentence")
        assert labels(merged) == labels(original)


@pytest.mark.parametrize("seed", range(5))
def test_each_label_of_a_filtered_sheet_lands_on_its_own_row(seed):
    rng, originals = Random(seed), calls(30, seed)
    others = calls(30, seed + 100)  # also numbered from one, and with the same fillers
    chosen = [sorted(rng.sample(range(1, 13), rng.randint(1, 4))) for _ in originals]
    sheet = [rows(d, turns, label="new") for d, turns in zip(originals, chosen, strict=True)]
    distinct, changed = merge(others, originals, sheet)
    assert (len(distinct), changed) == (60, sum(map(len, chosen)))
    assert [*map(labels, distinct[:30])] == [*map(labels, others)]
    for original, merged, turns in zip(originals, distinct[30:], chosen, strict=True):
        assert texts(merged) == texts(original)
        expected = ["new" if n in turns else x for n, x in enumerate(labels(original), 1)]
        assert labels(merged) == expected


def test_two_filtered_sheets_that_overlap_give_all_their_rows_in_order():
    (call,) = calls(1, seed=3)
    (merged,), _ = merge([rows(call, [1, 4, 5, 6, 9])], [rows(call, [2, 5, 6, 7, 12], label="x")])
    assert [u["turn"] for u in merged.utterances] == [1, 2, 4, 5, 6, 7, 9, 12]
    assert [label == "x" for label in labels(merged)] == [0, 1, 0, 1, 1, 1, 0, 1]


def test_a_corrected_typo_takes_the_later_text():
    (call,) = calls(1, seed=4)
    corrected = with_typo(call, Random(0))
    (merged,), _ = merge([call], [blanked(corrected)])
    assert (texts(merged), labels(merged)) == (texts(corrected), labels(call))


def test_labels_of_turns_reach_their_utterances_unless_they_only_list_them():
    rng = Random(0)
    said = [("Ana", "a"), ("Ana", "b"), ("Bo", "a"), ("Bo", "c"), ("Ana", "d")]
    call = {"utterances": [{"speaker": s, "text": sentence(rng), "label": x} for s, x in said]}
    turns = recut(parsed(call), "turn")
    assert labels(turns) == [["a", "b"], ["a", "c"], "d"]
    turns.utterances[1]["label"] = "new"
    (merged,), changed = merge([call], [turns])
    assert (labels(merged), changed) == (["a", "b", "new", "new", "d"], 2)


def test_a_label_on_one_sentence_leaves_the_rest_of_its_utterance_alone():
    rng = Random(0)
    said = [f"{sentence(rng)} {sentence(rng)} {sentence(rng)}" for _ in range(4)]
    call = {"utterances": [{"text": text, "label": "old"} for text in said]}
    sheet = rows(recut(parsed(call), "sentence"), [2, 5, 6, 12], label="new")
    (merged,), _ = merge([call], [sheet])
    found = [u.text for u in merged.utterances if u["label"] == "new"]
    assert found == texts(sheet) and " ".join(texts(merged)) == " ".join(said)


def test_links_come_from_the_latest_version_that_annotates_each_utterance():
    (call,) = calls(1, seed=5, size=6)
    earlier = call | {"links": [{"source": n - 1, "target": n} for n in range(1, 6)]}
    later = call | {"links": [{"source": 0, "target": 3}], "links_annotated": [3, 4]}
    (merged,), changed = merge([earlier], [later])
    assert [(link.source, link.target) for link in merged.links] == [(0, 1), (1, 2), (0, 3), (4, 5)]
    assert (list(merged.links_annotated), changed) == ([0, 1, 2, 3, 4, 5], 2)


@pytest.mark.parametrize("count", [2, 5, 30])
def test_different_dialogues_stay_apart_though_they_share_their_ids_and_a_script(count):
    rng = Random(0)
    script = [sentence(rng) for _ in range(4)]

    def month():
        for number in range(count):
            said = [line for scripted in script for line in (scripted, sentence(rng))]
            yield {"id": number, "utterances": [{"text": text} for text in said]}

    assert len(merge(list(month()), list(month()))[0]) == 2 * count


def test_short_identical_dialogues_of_one_file_stay_two_and_pair_off_with_another_files():
    def hello(id, label):
        return {"id": id, "utterances": [{"text": "Hello?"}, {"text": "Sorry.", "label": label}]}

    first, second = [hello(1, "a"), hello(2, "b")], [hello(2, "c"), hello(1, None)]
    assert len(merge(first)[0]) == 2
    distinct, changed = merge(first, second)
    assert ([labels(dialogue)[1] for dialogue in distinct], changed) == (["a", "c"], 1)


def test_a_stock_exchange_is_only_the_same_dialogue_under_the_same_id():
    def file(first):
        return [
            {"id": n, "utterances": [{"text": "Wrong number."}]} for n in range(first, first + 9)
        ]

    assert len(merge(file(0), file(5))[0]) == 14


def test_excerpts_that_overlap_are_one_family_but_not_one_dialogue():
    (call,) = calls(1, seed=6, size=30)
    other = deepcopy(call)
    other["utterances"][10]["text"] = "Something else was said here, and at much greater length."
    prints = Fingerprints.of_dialogues(map(parsed, [call, other]))
    files, everything = np.zeros(2, int), np.ones(2, bool)
    assert families(prints, files, everything, np.empty(0, np.uint64)).tolist() == [0, 0]
    assert len(merge([call, other])[0]) == 2


@pytest.mark.parametrize(
    ("turns", "gaps"),
    [
        ([1, 5, 6, 11, 12], [1, 3]),
        ([3, 4, 4, 5], []),
        ([10, 20, 30, 40, 50], []),
        ([10, 20, 30, 40, 60], [4]),
        ([1, 5, 9], [1, 2]),
        ([0.5, 3.25, 9], []),
        (["a", "b"], []),
    ],
)
def test_turn_numbers_show_the_gaps(turns, gaps):
    assert gaps_in(parsed({"utterances": [{"text": "a", "turn": n} for n in turns]})) == gaps


def test_links_keep_their_ends_across_gaps():
    said = [{"text": text, "turn": turn} for text, turn in zip("abc", [1, 4, 5], strict=True)]
    spaced = WithGaps(parsed({"utterances": said, "links": [{"source": 0, "target": 2}]}))
    assert texts(spaced.dialogue) == ["a", "", "b", "c"]
    assert spaced.dialogue.links == [{"source": 0, "target": 3}]
    assert spaced.dialogue.links_annotated == [0, 2, 3]
    made = [{"source": 1, "target": 2}, {"source": 2, "target": 3}]
    spaced.dialogue.add_prediction("links", made)
    assert spaced.hand_back().predicted["links"] == [{"source": 1, "target": 2}]
    assert spaced.original.links == [{"source": 0, "target": 2}]


def scripted(id, *lines):
    return {"id": id, "utterances": [{"role": "agent", "text": line} for line in lines]}


def test_another_line_of_the_same_length_is_not_a_typo():
    script = ["Which parcel is it about?", "The one from last Tuesday.", "It left our depot today."]
    first = scripted("a", *script, "Please send it back to us.")
    other = scripted("b", *script, "You can keep waiting then.")
    corrected = scripted("c", *script, "Please send it bakc to us.")

    assert len(merge([first], [other])[0]) == 2
    assert len(merge([first], [corrected])[0]) == 1


def test_joining_turns_makes_no_gap_and_hides_none():
    def numbered(turns):
        said = zip(turns, "AABAAB", strict=True)
        return parsed({"utterances": [{"turn": n, "speaker": s, "text": "Hi."} for n, s in said]})

    assert gaps_in(recut(numbered([1, 2, 3, 4, 5, 6]), "turn")) == []
    assert gaps_in(recut(numbered(["1", "2", "3", "4", "5", "6"]), "turn")) == []
    assert gaps_in(recut(numbered([1, 2, 3, 4, 5, 9]), "turn")) == [3]
    in_turns = recut(numbered([1, 2, 3, 4, 5, 6]), "turn")
    assert gaps_in(recut(in_turns, "sentence")) == []


@pytest.mark.parametrize("count", [6, 20])
def test_dialogues_of_a_few_stock_lines_are_not_taken_for_parts_of_each_other(count):
    for seed in range(5):
        rng = Random(seed)
        lines = ["Press one for sales.", "Please hold.", "Say that again."]
        files = [
            [
                scripted(f"{file}{n}", *rng.choices(lines, k=rng.randint(8, 24)))
                for n in range(count)
            ]
            for file in "ab"
        ]
        assert len(merge(*files)[0]) == 2 * count
