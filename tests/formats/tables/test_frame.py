import numpy as np
import pandas as pd
import pytest

import maskestra
from maskestra import InputError

EXPECTED = [
    {"id": "1", "utterances": [{"text": "hi", "label": "greet"}, {"text": "so"}]},
    {"id": "2", "utterances": [{"text": "bye", "label": "part"}]},
]


def calls():
    return pd.DataFrame(
        {"call": [1, 1, 2], "text": ["hi", "so", "bye"], "label": ["greet", None, "part"]}
    )


FRAMES = {
    "plain": calls,
    "objects": lambda: calls().astype(object),
    "nullable": lambda: calls().convert_dtypes(),
    "arrow": lambda: calls().convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda: calls().astype("category"),
    "float ids": lambda: calls().astype({"call": "float32"}),
    "numpy text": lambda: calls().assign(
        text=pd.Series([*np.array(["hi", "so", "bye"])], dtype=object)
    ),
    "NaT": lambda: calls().assign(label=["greet", pd.NaT, "part"]),
    "marker": lambda: calls().fillna("N/A"),
    "named index": lambda: calls().set_index("call"),
    "index and column": lambda: calls().set_index("call", drop=False),
    "MultiIndex": lambda: calls().set_index("call", append=True),
    "empty row": lambda: calls().reindex([0, 9, 1, 2]),
    "saved index": lambda: calls().reset_index(names="Unnamed: 0"),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_of_any_make_gives_the_same_dialogues_and_is_left_as_it_was(name):
    frame = FRAMES[name]()
    dialogues = list(maskestra.read(frame))
    assert dialogues == EXPECTED
    assert {type(u["text"]) for d in dialogues for u in d.utterances} == {str}
    pd.testing.assert_frame_equal(frame, FRAMES[name]())


def test_cells_become_plain_values_that_share_nothing_with_the_frame():
    cells = [["a"], np.array([1, 2]), ("b",), np.int64(3), np.True_, pd.Timestamp("2020-01-02")]
    frame = pd.DataFrame({"call": "c", "text": "x", "value": pd.Series(cells, dtype=object)})
    (dialogue,) = maskestra.read(frame)
    values = [utterance["value"] for utterance in dialogue.utterances]
    assert repr(values) == "[['a'], [1, 2], ['b'], 3, True, '2020-01-02 00:00:00']"
    values[0].append("changed")
    assert frame["value"][0] == ["a"]


def test_the_reading_options_apply():
    frame = pd.DataFrame([["c", "Ana", "Hi. So.", -1], ["c", "Bo", "Yes.", 2]])
    (dialogue,) = maskestra.read(
        frame,
        columns={"dialogue": 0, "speaker": 1, "text": 2},
        missing=[-1],
        roles={"Ana": "agent", "*": "caller"},
        unit="sentence",
    )
    said = [(u.role, u.text, u.get("3")) for u in dialogue.utterances]
    assert said == [("agent", "Hi.", None), ("agent", "So.", None), ("caller", "Yes.", 2)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (calls().assign(call=[1, None, 2]), "DataFrame, row 1: the row names no dialogue"),
        (calls().assign(turn=[1, 2, "x"])[::-1], r"row 0 \(index 2\): the turn"),
        (calls().assign(text=["a", ["b"], "c"]), 'row 1: "text" must be a string'),
        (calls().assign(text=pd.Series(["a", "b", "\ud83d"], dtype=object)), "row 2: .*surrogate"),
        (calls().rename(columns={"text": "said"}), "no text column among call, said"),
        (calls().rename(columns={"label": "text"}), "two columns are called text"),
        (calls()[:0], "no rows"),
    ],
    ids=range(7),
)
def test_a_bad_frame_gets_a_message_with_its_row(frame, message):
    with pytest.raises(InputError, match=message):
        list(maskestra.read(frame))


def test_paths_and_frames_can_be_listed(tmp_path):
    calls().to_csv(tmp_path / "a.csv")
    assert list(maskestra.read([tmp_path / "a.csv", calls(), f"{tmp_path}/a.csv"])) == EXPECTED * 3
    with pytest.raises(InputError, match="DataFrame 2: no text column"):
        list(maskestra.read([calls(), calls()[["call"]]]))


def test_to_frame_has_numbers_gaps_and_text_as_they_are():
    guess = {"label": {"value": 2, "probability": 1 / 3}}
    utterances = [
        {"turn": "1", "text": "=1+1", "code": 1, "event": True, "predicted": guess},
        {"turn": "2", "text": "'-x", "start": 0.5, "extra": {"a": [1]}},
    ]
    dialogues = [{"id": "007", "utterances": utterances}]
    frame = maskestra.to_frame(dialogues)
    assert frame["text"].tolist() == ["=1+1", "'-x"]
    assert frame["turn"].tolist() == [1, 2]
    assert frame["predicted_label_probability"].dtype == float
    assert frame["label"].isna().all()
    assert list(maskestra.read(frame)) == dialogues
    frame.loc[1, "label"] = "typed in"
    assert next(maskestra.read(frame)).utterances[1]["label"] == "typed in"


@pytest.mark.parametrize("given", [calls(), [calls()]], ids=["one", "several"])
def test_whatever_takes_dialogues_says_to_read_a_frame_first(tmp_path, given):
    for call in (
        lambda: maskestra.write(given, tmp_path / "a.csv"),
        lambda: maskestra.to_frame(given),
        lambda: list(maskestra.attach(given)),
    ):
        with pytest.raises(InputError, match=r"maskestra\.read\(frame"):
            call()
