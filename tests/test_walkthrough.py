"""Random sequences of the manual's steps, on labels that are drawn at random.

No typed label may be lost. Nothing can be learnt of such labels but by heart, so any score that
is clearly above chance has labels in it that the model has seen.
"""

from random import Random

import pandas
import pytest
from scipy.stats import binomtest
from talk import calls, printed_metrics, saved, support, tag

import maskestra
from maskestra import InputError, cli
from maskestra.dialogue import label_key
from maskestra.scoring.results import score
from maskestra.training.assembly import assemble
from maskestra.training.parsing import parse_flags

CODES = [1, 2, 3, 4]  # numbers, which pandas saves as 1.0 beside an empty cell
MEMORISE = {"model__learning_rate": 0.03, "trainer__max_epochs": 6, "grace_steps": 10_000}
MEMORISE |= {"model__heads__tag__dropout": 0, "model__encoder__dropout": 0}


class User:
    """Each row has a key in a column of its own, by which the test follows it."""

    def __init__(self, folder, seed, capsys):
        self.folder, self.rng, self.capsys = folder, Random(seed), capsys
        self.pool = calls(36, seed, labels="")
        for dialogue in self.pool:
            for number, utterance in enumerate(dialogue["utterances"]):
                utterance["key"] = f"row {dialogue['id']}.{number}"
        self.count = 0
        self.sheets = [saved(self.pool[:18], self.new_name("csv"))]  # all that hold typed labels
        self.typed = {}  # by key, the latest label
        self.fill(self.sheets[0], share=0.9)
        self.raw = saved(self.pool, folder / "raw.jsonl")
        self.run = None
        self.fit()

    def new_name(self, ending=None):
        self.count += 1
        return self.folder / f"{self.count}.{ending or self.rng.choice(['csv', 'xlsx'])}"

    def frame(self, path):
        return (
            pandas.read_csv(path)
            if path.suffix == ".csv"
            else pandas.read_excel(path, engine="openpyxl")
        )

    def save(self, frame, path):
        if path.suffix == ".xlsx":
            frame.to_excel(path, index=False)
        elif self.rng.random() < 0.5:
            frame.to_csv(path, index=self.rng.random() < 0.5 and "Unnamed: 0" not in frame)
        else:  # as Excel does
            frame.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")

    def fill(self, path, share):
        frame = self.frame(path)
        if "label" not in frame:
            frame["label"] = None
        for row in frame.index:
            if self.rng.random() < share:
                frame.loc[row, "label"] = self.rng.choice(CODES)
        self.save(frame, path)
        given = frame.dropna(subset="label")
        self.typed |= {
            key: label_key(x) for key, x in zip(given["key"], given["label"], strict=True)
        }

    def command(self, *words):
        self.capsys.readouterr()
        cli.run([*map(str, words)])
        return printed_metrics(self.capsys.readouterr().out)

    def label_a_sheet(self):
        path = self.new_name()
        some = saved(self.rng.sample(self.pool, 12), self.new_name("jsonl"))
        self.command("predict", self.run.folder / "model", some, "--out", path)
        frame = self.frame(path).sort_values("predicted_label_probability")
        if self.rng.random() < 0.5:
            frame = frame.head(100)
        if self.rng.random() < 0.3:
            row = frame["text"].str.len().idxmax()
            frame.loc[row, "text"] = "x" + frame.loc[row, "text"]
        self.save(frame, path)
        self.fill(path, share=0.7)
        self.sheets.append(path)

    def renumber(self):
        path = self.rng.choice(self.sheets)
        frame = self.frame(path)
        frame["dialogue_id"] = pandas.factorize(frame["dialogue_id"])[0] + 1
        self.save(frame, path)

    def merge(self):
        path = self.new_name()
        self.command("convert", *self.sheets, "--out", path)
        self.sheets = [path]

    def predict_over_a_sheet(self):
        path = self.rng.choice(self.sheets)
        self.save(self.frame(path), path)
        before = path.read_bytes()
        with pytest.raises(InputError, match="--overwrite"):
            self.command("predict", self.run.folder / "model", self.raw, "--out", path)
        assert path.read_bytes() == before

    def fit(self):
        files = [self.raw] * (self.rng.random() < 0.5) + self.sheets
        settings = MEMORISE | {"data__test_holdout": 0.2}
        if self.run and self.rng.random() < 0.4:
            settings["model__init_from"] = self.run.folder / "model"
        self.run = tag(self.new_name("run"), files, **settings)
        for side in ("val", "test"):
            assert_chance(self.run.metrics[f"{side}/tag/accuracy"], support(self.run, side))
        self.check_every_label_is_used(self.run.folder / "config.yaml")

    def check_every_label_is_used(self, config):
        _, split, _ = assemble(parse_flags([f"--config={config}"]))
        found = [
            (utterance["key"], label_key(utterance["label"]))
            for subsets in split.chosen.values()
            for subset in subsets
            for dialogue, chosen in zip(subset.files.dialogues(), subset.dialogues, strict=True)
            for utterance in dialogue.utterances
            if chosen and utterance.get("label") is not None
        ]
        assert sorted(found) == sorted(self.typed.items())

    def test(self):
        sheets = ",".join(map(str, self.sheets))
        found = self.command("test", f"--out={self.run.folder}", f"--data.test=[{sheets}]")
        assert_chance(found["test/tag/accuracy"], support(self.run) + support(self.run, "test"))

    def predict_and_score(self):
        path = self.new_name()
        self.command(
            "predict", self.run.folder / "model", self.rng.choice(self.sheets), "--out", path
        )
        self.save(self.frame(path), path)
        scores = score(maskestra.read(path), "sheet")
        scored = sum(row["support"] for row in scores.per_label["label"].values())
        assert_chance(scores.metrics["label/accuracy"], scored)


def assert_chance(accuracy, labels):
    assert binomtest(round(accuracy * labels), labels, 0.25, alternative="greater").pvalue > 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_no_label_is_lost_and_no_score_is_above_chance(tmp_path, capsys, seed):
    user = User(tmp_path, seed, capsys)
    first = [u for d in user.run.model.predict(user.pool) for u in d.utterances]
    seen = [u for u in first if u.predicted["label"]["seen"] == "label"]
    right = sum(label_key(u.predicted["label"]["value"]) == user.typed[u["key"]] for u in seen)
    assert right > 0.7 * len(seen) > 0  # so a leak would show

    steps = [user.label_a_sheet] * 3 + [user.renumber, user.merge, user.predict_over_a_sheet]
    steps += [user.fit, user.test, user.predict_and_score]
    for step in [*user.rng.choices(steps, k=8), user.fit, user.test, user.predict_and_score]:
        step()
