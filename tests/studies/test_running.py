import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
from planted import TINY_FLAGS, echo_dialogues, hearings, metrics_of

import maskestra
from maskestra import InputError, cli
from maskestra.model.folder import load_model

STUDY = """
seeds: [0, 1]
flags: --data.test_holdout=0.3 --trainer.max_epochs=1
pretrain: --config=pretrain
fit: --config=tag
tables:
  acts:
    metrics: [test/tag/accuracy]
    rows:
      scratch: {}
      broken: {steps: [pretrain, fit], pretrain: "--model.without=[wrod]"}
      pretrained: {steps: [pretrain, fit]}
"""
ONE_ROW = STUDY[: STUDY.index("      broken")]


def command(folder, text, *flags):
    (folder / "mine.yaml").write_text(text)
    maskestra.write(echo_dialogues(40, 0), folder / "calls.jsonl")
    given = [f"--config={folder}/mine.yaml", f"--data.train={folder}/calls.jsonl"]
    return ["study", *given, *TINY_FLAGS, f"--out={folder}/out", *flags]


def rows_of(folder):
    with (folder / "out/results.csv").open(encoding="utf-8-sig") as file:
        return {row["row"]: row for row in csv.DictReader(file)}


def stamps(folder):
    return {file.name: file.stat().st_mtime_ns for file in folder.glob("out/results/*.json")}


def test_a_failed_run_stops_no_other_and_finished_ones_are_never_run_again(tmp_path):
    def study():
        with pytest.raises(InputError, match="3 of 8 runs failed"):
            cli.run(command(tmp_path, STUDY))
        return stamps(tmp_path)

    first, rows = study(), rows_of(tmp_path)
    assert len(first) == 5 and [row["status"] for row in rows.values()] == ["", "failed", ""]
    assert "It needs pretrain broken" in (tmp_path / "out/report.md").read_text("utf-8")
    runs = [next(tmp_path.glob(f"out/runs/acts-pretrained-seed-{n}-*/")) for n in (0, 1)]
    expected = [metrics_of(run)["test/tag/accuracy"] for run in runs]
    assert [*map(float, rows["pretrained"]["values"].split())] == pytest.approx(expected, abs=1e-5)
    assert [metrics_of(run)["seed"] for run in runs] == [0, 1] and rows["pretrained"]["p"]
    assert "runs/pretrain-" in (runs[0] / "config.yaml").read_text()
    assert list(runs[0].glob("events.out.tfevents*"))

    shutil.rmtree(tmp_path / "out/runs")  # the result files are enough
    assert study() == first and rows_of(tmp_path) == rows

    (lost,) = tmp_path.glob("out/results/acts-pretrained-seed-1-*.json")
    lost.unlink()
    again = {name[:9] for name, stamp in study().items() if stamp != first[name]}
    assert again == {lost.name[:9], "pretrain-"} and rows_of(tmp_path) == rows


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_a_stopped_study_goes_on_to_the_same_model(tmp_path):
    flags = ["--seeds=1", "--trainer.max_epochs=6"]
    folders = [tmp_path / name for name in ("stopped", "unbroken")]
    for folder in folders:
        folder.mkdir()
    line = [sys.executable, "-m", "maskestra", *command(folders[0], ONE_ROW, *flags)]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("*/out/runs/*/metrics.json")):
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 143 and not list(tmp_path.glob("*/out/results/*"))
    assert list(tmp_path.glob("*/out/runs/*/checkpoints/last.ckpt"))
    for folder in folders:
        cli.run(command(folder, ONE_ROW, *flags))
    stopped, unbroken = (
        json.loads(next(f.glob("out/results/*.json")).read_text()) for f in folders
    )
    assert (stopped["metrics"], stopped["curves"]) == (unbroken["metrics"], unbroken["curves"])


def test_a_run_can_have_a_plugin_and_several_devices(tmp_path):
    code = "from maskestra.encoders import RoleAware\nclass Studied(RoleAware): ...\n"
    (tmp_path / "studied.py").write_text(code)
    text = ONE_ROW.replace("flags: ", "flags: --trainer.devices=2 ")
    own = [f"--plugin={tmp_path}/studied.py", "--model.encoder=Studied"]
    flags = command(tmp_path, text, "--seeds=1", *own)
    subprocess.run([sys.executable, "-m", "maskestra", *flags], check=True)
    with pytest.raises(InputError, match="needs the encoder Studied"):
        load_model(next(tmp_path.glob("out/runs/*/model")))
    assert rows_of(tmp_path)["scratch"]["mean"]


def test_a_study_writes_into_no_folder_that_holds_other_things(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/acts.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other things"):
        cli.run(command(tmp_path, ONE_ROW))
    assert (tmp_path / "out/acts.csv").read_text() == "mine"


def test_the_dialogues_that_tune_the_rules_are_counted(tmp_path):
    maskestra.write([*hearings(3), {"utterances": [{"text": "No links."}]}], tmp_path / "dev.jsonl")
    maskestra.write(hearings(8)[3:], tmp_path / "chats.jsonl")
    table = {"steps": ["attach"], "metrics": ["train/link/f1"]}
    study = {"attach": {"dev": str(tmp_path / "dev.jsonl")}, "tables": {"links": table}}
    (tmp_path / "mine.yaml").write_text(json.dumps(study))
    flags = [f"--data.train={tmp_path}/chats.jsonl", f"--out={tmp_path}/out"]
    cli.run(["study", f"--config={tmp_path}/mine.yaml", *flags])
    assert (rows_of(tmp_path)[""]["train"], rows_of(tmp_path)[""]["dev"]) == ("5", "3")


def test_an_edited_report_stops_the_study_before_any_run(tmp_path):
    cli.run(command(tmp_path, ONE_ROW, "--report"))
    (tmp_path / "out/report.md").write_text("My notes")
    with pytest.raises(InputError, match=r"report\.md is not replaced"):
        cli.run(command(tmp_path, ONE_ROW))
    assert not (tmp_path / "out/runs").exists()
    cli.run(command(tmp_path, ONE_ROW, "--report", "--overwrite"))
    assert "not run" in (tmp_path / "out/report.md").read_text("utf-8")


def test_the_plan_runs_and_writes_nothing(tmp_path, capsys):
    cli.run(command(tmp_path, STUDY, "--plan"))
    assert capsys.readouterr().out.count("(to run)") == 8 and not (tmp_path / "out").exists()
