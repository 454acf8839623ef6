import shutil
from pathlib import Path

import pytest
import yaml

from maskestra import InputError, configs
from maskestra.studies.flags import users_layer
from maskestra.studies.plan import Plan
from maskestra.studies.spec import read_study
from maskestra.weak import sets

STUDY = """
seeds: [0, 1]
flags: --data.window=8
pretrain: --config pretrain
fit: --patience=1 --config=tag
corpus: {flags: --data.train=ami:train --data.val=ami:val}
small: {flags: --model.encoder.hidden=8}
tables:
  one:
    metrics: [test/tag/accuracy]
    rows: &rows
      no: {}
      0.10: {steps: [pretrain, fit]}
    groups:
      few: {fit: --data.fraction=0.5}
      all: {}
  two:
    metrics: [test/tag/macro_f1]
    rows: *rows
"""


@pytest.fixture
def plan(tmp_path):
    def make(*flags, text=STUDY, full=False, encoding="utf-8", plugins=()):
        (tmp_path / "study.yaml").write_text(text, encoding)
        return Plan(read_study(tmp_path / "study.yaml"), users_layer([*flags]), full, plugins)

    return make


def flags_of(plan, step):
    return next(run.flags for run in plan.runs.values() if run.step == step)


def test_rows_share_their_pretraining_and_tables_their_runs(plan):
    made = plan()
    assert [run.step for run in made.runs.values()].count("pretrain") == 1
    assert len(made.runs) == 1 + 2 * 2 * 2
    assert [row.name for row in made.rows] == ["no", "0.10"] * 3
    assert [row.runs for row in made.rows[2:4]] == [row.runs for row in made.rows[4:]]


def test_configs_come_first_and_the_users_flags_last(plan):
    assert flags_of(plan("--data.window", "4"), "fit") == (
        *("--config=tag", "--data.window=8", "--patience=1", "--data.train=ami:train"),
        *("--data.val=ami:val", "--data.fraction=0.5", "--model.encoder.hidden=8"),
        *("--data.window=4", "--seed_everything=0"),
    )


def test_full_sizes_and_the_users_data_leave_their_parts_out(plan):
    assert flags_of(plan("--data.train=swda:train", full=True), "pretrain") == (
        "--config=pretrain",
        "--data.window=8",
        "--data.train=swda:train",
    )


def test_a_flag_goes_only_to_the_steps_that_it_is_for(plan):
    made = plan(
        "--model.heads.tag.field=act", "--pretrain.data.train=sgd:train", "--fit.patience=9"
    )
    assert flags_of(made, "pretrain")[-2:] == ("--model.encoder.hidden=8", "--data.train=sgd:train")
    assert flags_of(made, "fit")[-3:-1] == ("--model.heads.tag.field=act", "--patience=9")


@pytest.mark.parametrize(
    "flag",
    [
        "--data.train=data/a.csv",
        "--data.train=data",
        "--data.train=[swda:train, {path: data/a.csv}]",
        "--data.roles=data/a.csv",
        "--fit.config=own.yaml",
    ],
)
def test_changed_data_makes_new_runs(plan, flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "own.yaml").write_text(yaml.safe_dump({"data": {"test": ["data/a.csv"]}}))
    keys = []
    for text in ("text\nhello", "text\nhello", "text\nhullo"):
        (tmp_path / "data/a.csv").write_text(text)
        keys.append({key for key, run in plan(flag).runs.items() if run.step == "fit"})
    assert keys[0] == keys[1] and keys[1].isdisjoint(keys[2])


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def keys_of(plan, step):
    return {key for key, run in plan.runs.items() if run.step == step}


def test_a_shipped_configs_settings_make_new_runs_but_its_comments_do_not(
    plan, tmp_path, monkeypatch
):
    copies = {name: tmp_path / f"{name}.yaml" for name in ("pretrain", "tag")}
    for path in copies.values():
        path.write_text("# As shipped\npatience: 3\n")
    monkeypatch.setattr(configs, "shipped", lambda: copies)
    before = plan()
    edit(copies["tag"], "As shipped", "Reworded")
    assert plan().runs == before.runs
    edit(copies["tag"], "3", "4")
    assert keys_of(plan(), "fit").isdisjoint(keys_of(before, "fit"))
    assert keys_of(plan(), "pretrain") == keys_of(before, "pretrain")


def test_a_change_in_a_shipped_set_of_rules_makes_new_runs(plan, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(sets.__file__).parent, tmp_path / "sets")
    monkeypatch.setattr(sets, "__file__", str(folder / "__init__.py"))
    text = STUDY.replace("steps: [pretrain, fit]", "steps: [attach, fit]")
    before = plan(text=text)
    edit(folder / "chat.py", "# Questions and answers.", "# Reworded.")
    edit(folder / "settlers.py", "clay clays", "mud")  # only catan uses it
    assert plan(text=text).runs == before.runs
    edit(folder / "cues.py", "hi hello", "hi howdy")
    changed = {run for run in before.runs.values() if run.step == "attach" or run.needs}
    assert set(before.runs.values()) - set(plan(text=text).runs.values()) == changed != set()


@pytest.mark.parametrize("changed", ["mine.py", "sizes.py"])
def test_a_change_in_a_plugin_or_its_own_imports_makes_new_runs(plan, tmp_path, changed):
    (tmp_path / "mine.py").write_text("import sizes\nDEPTH = 1\n")
    (tmp_path / "sizes.py").write_text("WIDTH = 1\n")
    plugins = [str(tmp_path / "mine.py")]
    before = plan(plugins=plugins)
    assert plan(plugins=plugins).runs == before.runs
    edit(tmp_path / changed, "1", "2")
    assert plan(plugins=plugins).runs.keys().isdisjoint(before.runs)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--fit.config=own.yaml", "encoder HBLSTMCRF, but the row from scratch has DAHS2S"),
        ("--fit.model.encoder=CRFASN", "the row from scratch has CRFASN"),
        ("--pretrain.model.encoder=RoleAware", "pretraining has the encoder RoleAware"),
        ("--pretrain.model.encoder.embedding=8", "only pretraining has model.encoder.embedding"),
        ("--pretrain.data.utterance_tokens=8", "only pretraining has data.utterance_tokens"),
    ],
)
def test_twins_with_different_encoders_are_refused(plan, flag, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_text("model: {encoder: {class_path: DAHS2S}}")
    (tmp_path / "plain.yaml").write_text("model: {heads: {tag: TagHead}}")
    study = STUDY.replace("--config=tag", "--config=plain.yaml")
    with pytest.raises(InputError, match=message):
        plan(flag, text=study)
    without_twin = study.replace("      no: {}\n", "")
    assert len(plan(flag, text=without_twin).rows) == 3


def test_the_default_tagger_is_a_twin_whatever_was_pretrained(plan):
    assert len(plan("--pretrain.model.encoder=RoleAware").rows) == 6
    with pytest.raises(InputError, match="only pretraining has data"):
        plan("--pretrain.data.utterance_tokens=8")


@pytest.mark.parametrize("config", ["summarize", "link"])
def test_a_shipped_configs_own_encoder_must_be_named_for_both_steps(plan, config):
    text = STUDY.replace("--config=tag", f"--config={config}")
    with pytest.raises(InputError, match="Name one for both steps"):
        plan(text=text)
    made = plan("--model.encoder=DAHS2S", text=text)
    assert all("--model.encoder=DAHS2S" in run.flags for run in made.runs.values())


@pytest.mark.parametrize("flag", ["--fit.model.encoder=HBLSTMCRF", "--fit.model.encoder.dropout=0"])
def test_the_default_encoders_name_or_a_setting_of_both_twins_is_accepted(plan, flag):
    assert flag.replace("fit.", "") in flags_of(plan(flag), "fit")


def test_the_labels_study_validates_within_each_fraction():
    made = Plan(read_study(configs.find("studies/labels")), users_layer([]), full=False)
    flags = {flag for run in made.runs.values() for flag in run.flags}
    assert "--data.test=ami:test" in flags
    assert not any(flag.startswith("--data.val=") for flag in flags)


def test_what_is_left_empty_counts_as_left_out(plan):
    assert (
        plan(text=STUDY.replace(" {}", "").replace("two:", "two:\n    title:")).runs == plan().runs
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_study_saved_on_windows_is_the_same(plan, encoding):
    assert plan(text=STUDY.replace("\n", "\r\n"), encoding=encoding).runs == plan().runs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("all: {}", "few: {}", "line 16: few stands twice"),
        ("all: {}", "all: {", r"study.yaml, line \d+"),
        ("all: {}", "all: {fti: x}", "line 16: .*unknown field `fti`"),
        ("all: {}", "all: {published: {yes: [1]}}", "published must give a row's name"),
        ("all: {}", "all: {fit: --out=x}", "--out is for the study"),
        ("all: {}", "all: {fit: patience=1}", "not patience=1"),
        ("all: {}", "all: {fit: --config=tga}", "tga is neither a file"),
        ("ami:val", "val.csv", "val.csv: no such file"),
        ("two:", "One:", "differ only in case"),
        ("[test/tag/accuracy]", "[accuracy]", "metrics"),
    ],
)
def test_a_mistake_in_a_study_is_named(plan, old, new, message):
    with pytest.raises(InputError, match=message):
        plan(text=STUDY.replace(old, new))


@pytest.mark.parametrize("name", [name for name in configs.shipped() if "studies/" in name])
def test_a_shipped_study_at_full_size_narrows_nothing(name):
    made = Plan(read_study(configs.find(name)), users_layer([]), full=True)
    flags = {flag for run in made.runs.values() for flag in run.flags}
    assert flags and not any(flag.startswith("--model.encoder.") for flag in flags)
