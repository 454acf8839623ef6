"""Every shipped config builds what it describes, and learns the answers planted in its data."""

import csv
import json
import re
import shlex

import pytest
import yaml
from stand_ins import COMMONEST_ACT, COMMONEST_TOPIC, PREVIOUS_UTTERANCE, REFERENCES, cases
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import maskestra
from maskestra import cli, configs
from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.download import edition_of
from maskestra.files import cached
from maskestra.model.folder import load_model
from maskestra.training.parsing import parse_flags
from maskestra.weak import rule

STUDIES = [name for name in configs.shipped() if name.startswith("studies/")]
JOBS = [name for name in configs.shipped() if name not in STUDIES]
ON_CPU = {"trainer.accelerator": "cpu", "trainer.precision": 32}

MASKING = {name: {} for name in ("word", "role", "sentence", "reference")}
BADENE = {"balance": True, "features": False, "layers": 0, "relations": False, "decoding": "pairs"}
# For each config, its encoder and the settings that mark each of its heads.
DESCRIBED = {
    "pretrain": ("HBLSTMCRF", MASKING | {"word": {"rate": 0.25}, "next": {}}),
    "english/pretrain": ("HBLSTMCRF", MASKING | {"next": {}}),
    "tag": ("Frozen", {"tag": {"field": "label", "own_state": True, "viterbi": False}}),
    "summarize": ("DAHS2S", {"summary": {"shortcut": True}}),
    "link": ("Transformer", {"link": {"targets": "gold"}, "word": {"weight": 0.3}}),
    "wang/pretrain": ("RoleAware", {name: {"weight": 1.0} for name in MASKING}),
    "wang/tag": ("RoleAware", {"tag": {"own_state": False}}),
    "wang/summarize": ("RoleAware", {"summary": {"shortcut": False}}),
    "badene/gold": ("BiLSTM", {"link": BADENE | {"targets": "gold"}}),
    "badene/weak": ("BiLSTM", {"link": BADENE | {"targets": "weak"}}),
    "badene/soft": ("BiLSTM", {"link": BADENE | {"targets": "soft"}}),
    "best/dialsum": ("Transformer", {"tag": {"field": "act"}, "summary": {"shortcut": True}}),
    "best/swda": ("Transformer", {"tag": {"field": "act", "crf": True}}),
}
# For each head with a planted answer, its metric and what a trivial answer would score.
BASELINES = {
    "tag": ("accuracy", COMMONEST_ACT),
    "summary": ("rouge1", COMMONEST_TOPIC),
    "link": ("f1", PREVIOUS_UTTERANCE),
}


@rule(relation="question-answer")
def answers_the_question(pair):
    return "?" in pair.source.text


@pytest.fixture
def catalogue(tmp_path, monkeypatch):
    """Fills a cache with stand-ins for the corpora, each split with dialogues of its own."""
    monkeypatch.setenv("MASKESTRA_MIRROR", str(tmp_path / "absent"))  # so nothing is downloaded
    # The shared cache may hold the real corpora, and other tests must not find the stand-ins.
    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path / "cache"))

    def fill(name, folder):
        for split, count in {"train": 40, "val": 8, "test": 12}.items():
            maskestra.write(cases(f"{name}-{split}", count), folder / f"{split}.jsonl")
        (folder / "references.jsonl").write_text("\n".join(map(json.dumps, REFERENCES)))

    for name in CATALOGUE:
        cached("corpora", edition_of(name), lambda folder, name=name: fill(name, folder))


def losses_of(run, head):
    """The head's loss at each validation."""
    events = EventAccumulator(str(run.folder)).Reload()
    return [event.value for event in events.Scalars(f"val/{head}/loss")]


# The adapter's config is run in layers/test_adapter.py.
@pytest.mark.parametrize("name", [name for name in JOBS if name != "adapter"])
def test_a_shipped_config_builds_what_it_describes_and_learns(
    name, catalogue, checkpoint, tmp_path
):
    encoder, heads = DESCRIBED[name]
    settings = ON_CPU | {"trainer.max_epochs": 4, "grace_steps": 0}
    settings |= {"model.learning_rate": 0.01, "model.warmup_steps": 0}
    if encoder == "Transformer":
        settings["model.encoder.checkpoint"] = checkpoint("bert")
        settings["model.encoder.learning_rate"] = 0.01
    elif encoder == "Frozen":
        settings |= {"model.encoder.checkpoint": checkpoint("bert"), "solve_up_to": 0}
    else:
        settings |= {"model.encoder.embedding": 16, "model.encoder.hidden": 16}
    if encoder == "RoleAware":
        settings |= {"model.encoder.role_embedding": 4, "model.encoder.feedforward": 32}
    if "summary" in heads:
        settings |= {"trainer.max_epochs": 8, "patience": 8, "model.learning_rate": 0.005}
        settings["model.heads.summary.most_tokens"] = 4
    if "sentence" in heads:
        settings |= {"trainer.max_epochs": 2, "model.heads.sentence.most_tokens": 12}
    if "reference" in heads:
        settings["data.references"] = "sgd:references"

    data = {side: f"stac:{side}" for side in ("train", "val", "test")}
    if name.startswith("best/"):
        data = {}
    elif name == "english/pretrain":
        data = {"test": "swda:test"}
    elif name in ("badene/weak", "badene/soft"):
        unannotated = [{**dialogue, "links": None} for dialogue in maskestra.read("stac:train")]
        weak = maskestra.attach(unannotated, [answers_the_question], decoding="pairs")
        data = {"train": list(weak), "test": "stac:test"}
    layers = ["pretrain", name] if name == "english/pretrain" else name
    run = maskestra.fit(layers, **data, out=tmp_path / "run", overrides=settings)

    network = load_model(run.folder / "model")
    assert type(network.encoder).__name__ == encoder and network.heads.keys() == heads.keys()
    for head, described in heads.items():
        built = network.heads[head]
        assert type(built).__name__ == f"{head.title()}Head"
        assert {setting: built.settings()[setting] for setting in described} == described
        first, *later = losses_of(run, head)
        assert min(later) < first, head
        if head in BASELINES:
            metric, baseline = BASELINES[head]
            assert run.metrics[f"test/{head}/{metric}"] > 2 * baseline, head


@pytest.mark.parametrize("name", [name for name in JOBS if name.startswith("wang/")])
def test_the_wang_configs_have_the_papers_sizes_and_optimiser(name):
    model = parse_flags([f"--config={name}"], "fit").model
    assert (model.learning_rate, model.warmup_steps, model.weight_decay) == (5e-4, 0, 0)
    sizes = {"embedding": 300, "role_embedding": 100, "hidden": 256}
    sizes |= {"layers": 2, "feedforward": 1024, "attention_heads": 4}
    assert sizes.items() <= model.encoder.settings().items()


@pytest.mark.parametrize("name", JOBS)
def test_a_config_opens_with_a_command_that_runs_it(name, capsys):
    cli.run(["config", "show", name])
    command = shlex.split(re.search(r"(?m)^# +maskestra fit (.+)", capsys.readouterr().out)[1])
    assert name in command
    without_model = [flag for flag in command if not flag.startswith("--model.init_from")]
    assert parse_flags(without_model, "fit").data.train


def last_row_of(study):
    """The study with only the last row of its first table."""

    def last(entries):
        return dict([entries.popitem()])

    name, table = next(iter(study["tables"].items()))
    table["groups"] = last(table["groups"])
    (group,) = table["groups"].values()
    group["rows"] = last(group.get("rows") or table.get("rows") or {"": {}})
    group.pop("published", None)
    return study | {"tables": {name: table}}


# The whole grids are 150 runs, so they go with the slow tests of `make test-corpora`.
@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.corpora)])
@pytest.mark.parametrize("name", STUDIES)
def test_a_shipped_study_fills_its_tables(name, whole, catalogue, tmp_path):
    study = yaml.safe_load(configs.find(name).read_text("utf-8"))
    study = study if whole else last_row_of(study)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False), "utf-8")
    brief = {"model.encoder": "RoleAware"} if name == "studies/best" else {}  # not a download
    brief |= {"model.encoder.embedding": 8, "model.encoder.hidden": 8, "trainer.max_steps": 1}
    flags = [f"--{flag}={value}" for flag, value in (brief | ON_CPU).items()]
    out = tmp_path / "out"
    cli.run(["study", f"--config={tmp_path}/study.yaml", "--seeds=1", *flags, f"--out={out}"])

    rows = list(csv.DictReader((out / "results.csv").read_text("utf-8-sig").splitlines()))
    wanted = {
        (key, metric) for key, table in study["tables"].items() for metric in table["metrics"]
    }
    assert {(row["table"], row["metric"]) for row in rows} == wanted
    for row in rows:
        assert not row["status"] and float(row["mean"]) >= 0
        assert int(row["test"]) in (12, 24)  # the dialogues of one test split, or of two
