"""Every shipped config takes a step, with synthetic hearings in place of the catalogue."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from planted import TINY_FLAGS, metrics_of

import maskestra
from maskestra import cli, configs
from maskestra.corpora import download
from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.hearings import articles, hearing
from maskestra.formats.references import write_references

STUDIES = [name for name in configs.shipped() if name.startswith("studies/")]
BRIEF = ["--trainer.max_steps=1", "--model.encoder.embedding=8", "--model.encoder.hidden=8"]
BRIEF += [flag for flag in TINY_FLAGS if flag.startswith("--trainer")]


@pytest.fixture(scope="module", autouse=True)
def stand_ins(private_cache):
    for name, entry in CATALOGUE.items():
        cache = Path(os.environ["MASKESTRA_CACHE"], "corpora")
        folder = cache / f"{name}-{entry.commit[:12]}-{download.VERSION}"
        for split, count in [("train", 6), ("val", 2), ("test", 2)]:
            dialogues = [hearing(f"{name} {split} {n}", labelled=True) for n in range(count)]
            for utterance in (u for dialogue in dialogues for u in dialogue.utterances):
                utterance["act"] = utterance["label"]
            maskestra.write(dialogues, folder / f"{split}.jsonl")
        write_references(articles(), folder / "references.jsonl")
    yield
    shutil.rmtree(cache)


@pytest.mark.parametrize("name", [name for name in configs.shipped() if name not in STUDIES])
def test_a_shipped_config_trains(name, checkpoint, tmp_path):
    maskestra.write(maskestra.attach(maskestra.read("stac:train")), tmp_path / "data.jsonl")
    flags = [f"--config={name}", f"--data.train={tmp_path}/data.jsonl", *BRIEF]
    if name == "english/pretrain":
        flags[:2] = "--config=pretrain", flags[0]
    if name == "link" or name.startswith("best/"):
        flags[3:5] = [f"--model.encoder.checkpoint={checkpoint('bert')}"]
    cli.run(["fit", *flags, f"--out={tmp_path}/run"])
    assert metrics_of(tmp_path / "run")["val/loss"] > 0


@pytest.mark.parametrize("name", STUDIES)
def test_a_shipped_study_fills_its_tables(name, tmp_path):
    encoder = ["--model.encoder=RoleAware"] * (name == "studies/best")  # nothing may be downloaded
    cli.run(["study", f"--config={name}", "--seeds=1", *encoder, *BRIEF, f"--out={tmp_path}"])
    rows = [
        row
        for path in tmp_path.glob("*.csv")
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())
    ]
    assert rows and all(row["mean"] and not row["status"] for row in rows)
