import pytest
import yaml

from maskestra import InputError, configs
from maskestra.studies.plan import Plan, users_layer
from maskestra.studies.spec import read_study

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
    def make(*flags, text=STUDY, full=False, encoding="utf-8"):
        (tmp_path / "study.yaml").write_text(text, encoding)
        return Plan(read_study(tmp_path / "study.yaml"), users_layer([*flags]), full)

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
