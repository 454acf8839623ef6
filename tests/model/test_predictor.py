import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from planted import echo_dialogues, hearings, network_for

import maskestra
from maskestra import InputError
from maskestra.heads import WordHead
from maskestra.model.folder import load_model, save_model
from maskestra.model.predictor import Predictor


@pytest.fixture(scope="module")
def model(tagger):
    return maskestra.load(tagger / "model")


def chances(dialogue):
    return [p for u in dialogue.utterances for p in u.predicted["label"]["probabilities"].values()]


def test_every_utterance_comes_back_once_and_in_order_without_labels(model, caplog):
    (long,) = echo_dialogues(1, seed=9, length=5000)
    labels = [utterance.pop("label") for utterance in long["utterances"]]
    dialogues = [
        {
            "utterances": [
                {"text": ""},
                {"text": " "},
                {"text": None},
                {"text": "red", "role": "cat"},
            ]
        },
        {"utterances": []},
        long,
        {"id": "one", "utterances": [{"text": "it is blue " * 500, "label": {"any": "thing"}}]},
    ]
    results = list(model.predict(iter(dialogues)))
    guesses = [[u.pop("predicted")["label"]["value"] for u in d.utterances] for d in results]
    assert results == dialogues
    assert sum(a == b for a, b in zip(guesses[2], labels, strict=True)) > 0.99 * 5000
    assert "no role: cat (1)" in caplog.text
    assert "1 utterances are read to their first 256 tokens" in caplog.text


def test_probabilities_are_the_same_alone_and_in_any_batch(model):
    dialogues = [*echo_dialogues(700, seed=5), *echo_dialogues(1, seed=6, length=200)]
    together = list(model.predict(dialogues, probabilities=True))
    backwards = list(model.predict(dialogues[::-1], probabilities=True))[::-1]
    for number in [*range(0, 700, 50), 700]:
        (alone,) = model.predict([dialogues[number]], probabilities=True)
        assert chances(together[number]) == pytest.approx(chances(alone), abs=1e-5)
        assert chances(backwards[number]) == pytest.approx(chances(alone), abs=1e-5)


def test_results_are_copies_that_keep_gold_values_and_other_predictions(model):
    utterance = {"text": "it is red", "label": "gold", "predicted": {"mood": {"value": "calm"}}}
    dialogue = {"utterances": [utterance], "meta": {"tags": []}}
    original = deepcopy(dialogue)
    (result,) = model.predict([dialogue])
    result["meta"]["tags"].append("changed")
    assert dialogue == original
    assert result.utterances[0]["label"] == "gold"
    assert list(result.utterances[0].predicted) == ["mood", "label"]
    assert json.loads(json.dumps(result)) == result


def test_threads_share_a_model(model):
    work = [list(echo_dialogues(20, seed)) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(lambda dialogues: list(model.predict(dialogues)), work))
    assert threaded == [list(model.predict(dialogues)) for dialogues in work]


@pytest.mark.parametrize("bad", [{"utterances": []}, "calls.jsonl", None, [{"text": "hi"}], [3]])
def test_bad_input_raises_the_one_exception(model, bad):
    with pytest.raises(InputError):
        list(model.predict(bad))


def test_tied_weights_are_saved_once_and_load_tied(tmp_path):
    network = network_for(hearings())
    save_model(network, tmp_path / "model")
    loaded = load_model(shutil.move(tmp_path / "model", tmp_path / "moved"))
    words = loaded.encoder.words.weight
    assert loaded.heads["word"].output.weight is words
    assert loaded.heads["sentence"].decoder.output.weight is words
    assert all(t.equal(loaded.state_dict()[name]) for name, t in network.state_dict().items())
    before, after = (list(Predictor(n).predict(hearings(), True)) for n in (network, loaded))
    assert before == after
    assert len(after[0].predicted["reference_probabilities"]) == len(loaded.heads["reference"].ids)


def test_a_model_with_only_masking_heads_says_what_to_do():
    with pytest.raises(InputError, match="Fine-tune it"):
        Predictor(network_for(hearings(), {"word": WordHead()}))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("model.safetensors", lambda data: data[:-9], "damaged"),
        ("tokenizer.json", lambda data: data[:99], "damaged"),
        ("config.json", lambda data: data.replace(b'"format": 2', b'"format": 9'), "Upgrade"),
        ("config.json", lambda data: data.replace(b"TagHead", b"os.system"), "--plugin"),
        ("config.json", lambda data: data.replace(b'"hidden": 16', b'"hidden": 8'), "weights"),
    ],
)
def test_a_damaged_folder_gets_one_message(tagger, tmp_path, file, damage, message):
    folder = shutil.copytree(tagger / "model", tmp_path / "model")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(InputError, match=message):
        maskestra.load(folder)
