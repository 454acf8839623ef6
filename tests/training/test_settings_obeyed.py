"""Each setting is obeyed, or refused before any training."""

import os
import shutil
import socket
import subprocess
import sys
import time
from random import Random

import pytest
import torch
from planted import TINY_FLAGS, hearings, metrics_of, network_for
from talk import calls, saved, tag

import maskestra
from maskestra import InputError, cli
from maskestra.heads import ReferenceHead, SummaryHead, TagHead
from maskestra.model.folder import load_model
from maskestra.model.predictor import Predictor
from maskestra.training import totals


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, private_cache):
    folder = tmp_path_factory.mktemp("stopped")
    path = saved(calls(12, seed=0), folder / "calls.csv")
    return tag(folder / "run", path, model__learning_rate=0.004, trainer__max_steps=2).folder


@pytest.mark.parametrize(
    "flag",
    [
        "--model.encoder.hidden=32",
        "--model.encoder=RoleAware",
        "--model.heads.tag.dropout=0.1",
        "--model.heads.word=WordHead",
        "--model.learning_rate=0.001",
        "--data.window=32",
        "--seed_everything=1",
        "--monitor=val/loss",
    ],
)
def test_a_resumed_run_refuses_what_it_cannot_change_and_keeps_its_config(stopped, flag):
    before = (stopped / "config.yaml").read_bytes()
    given = [f"--config={stopped}/config.yaml", f"--ckpt_path={stopped}/checkpoints/last.ckpt"]
    with pytest.raises(InputError, match="cannot change"):
        cli.run(["fit", *given, flag])
    assert (stopped / "config.yaml").read_bytes() == before


def test_what_is_not_given_again_is_the_checkpoints_and_is_written_so(stopped, tmp_path):
    flags = [
        f"--data.train={stopped.parent}/calls.csv",
        f"--out={tmp_path}",
        "--trainer.max_steps=3",
    ]
    cli.run(["fit", "--config=tag", f"--ckpt_path={stopped}/checkpoints/last.ckpt", *flags])
    written = (tmp_path / "config.yaml").read_text()
    assert "hidden: 16" in written and "learning_rate: 0.004" in written


def test_test_refuses_a_setting_that_the_model_does_not_have(stopped):
    with pytest.raises(InputError, match=r"model\.heads\.tag\.field is act"):
        cli.run(["validate", "--config=tag", f"--out={stopped}", "--model.heads.tag.field=act"])


@pytest.mark.parametrize(("config", "head"), [("tag", "tag"), ("pretrain", "word")])
def test_references_that_are_asked_for_must_have_texts(tmp_path, config, head):
    with pytest.raises(InputError, match="no reference texts"):
        tag(tmp_path, hearings(6), config, **{f"model.heads.{head}.use_references": True})


def test_a_printed_config_trains_as_it_is(tmp_path, capsys):
    path = saved(calls(6, seed=0), tmp_path / "calls.csv")
    with pytest.raises(SystemExit):
        cli.run(["fit", "--config=pretrain", *TINY_FLAGS, f"--data.train={path}", "--print_config"])
    (tmp_path / "mine.yaml").write_text(capsys.readouterr().out)
    cli.run(
        ["fit", f"--config={tmp_path}/mine.yaml", "--trainer.max_steps=1", f"--out={tmp_path}/a"]
    )
    assert set(load_model(tmp_path / "a/model").heads) == {"word", "next", "role", "sentence"}


def test_a_head_of_whole_dialogues_learns_from_the_end_of_a_long_one(tmp_path):
    rng = Random(0)

    def dialogues(count):
        for _ in range(count):
            topic = rng.choice(["refund", "delivery"])
            said = [{"text": text} for text in rng.choices(["well", "so", "yes"], k=200)]
            yield {"utterances": [*said, {"text": topic}], "topic": topic}

    head = {"model__heads__tag__level": "dialogue", "model__heads__tag__field": "topic"}
    settings = {"data__window": 8, "model__learning_rate": 0.02, "trainer__max_epochs": 4}
    run = tag(tmp_path, list(dialogues(40)), test=list(dialogues(20)), **head, **settings)
    assert run.metrics["test/tag/accuracy"] == 1


@pytest.mark.parametrize("part_tokens", [32_768, 3000])
def test_every_utterance_of_two_thousand_reaches_the_heads_of_whole_dialogues(
    monkeypatch, caplog, part_tokens
):
    monkeypatch.setattr("maskestra.data.corpus.PART_TOKENS", part_tokens)
    heads = {"tag": TagHead(field="topic", level="dialogue"), "reference": ReferenceHead()}
    model = Predictor(network_for(hearings(), heads | {"summary": SummaryHead(most_tokens=3)}))

    def predicted(place):
        said = [{"text": "the loan" if n == place else "the hearing is open"} for n in range(2000)]
        return next(model.predict([{"utterances": said}], probabilities=True)).predicted

    plain = predicted(None)
    assert isinstance(plain["summary"], str) and "read only" not in caplog.text
    assert all(predicted(place)["topic"] != plain["topic"] for place in (0, 1000, 1999))


@pytest.mark.parametrize("batch_seconds", [0.05, 1.0])
def test_max_time_covers_the_last_validation_and_the_test(tmp_path, monkeypatch, batch_seconds):
    """On a clock that only the batches move: a second to train one, and more to score them all."""
    clock, evaluate = [0.0], totals.Totals.evaluate

    def slowly(self, network, batch):
        clock[0] += batch_seconds
        evaluate(self, network, batch)

    def train_step(self, name, loss, tally=None, add=totals.Totals.add):
        clock[0] += self.side == "train"
        add(self, name, loss, tally)

    monkeypatch.setattr(totals.Totals, "evaluate", slowly)
    monkeypatch.setattr(totals.Totals, "add", train_step)
    for module in ("maskestra", "maskestra.training.callbacks.deadline", "time"):
        monkeypatch.setattr(f"{module}.monotonic", lambda: clock[0])
    settings = {"trainer__max_time": "00:00:00:40", "data__batch_tokens": 64}
    run = tag(tmp_path, calls(200, 0), val=calls(40, 1), test=calls(40, 2), **settings)
    assert 30 < clock[0] <= 42
    assert (min(run.metrics["share_scored"].values()) == 1) == (batch_seconds < 1)


def test_a_config_is_read_as_it_was_written_in_any_locale(tmp_path):
    dialogues = [
        d | {"utterances": [{"text": u["text"], "rôle标签": u["label"]} for u in d["utterances"]]}
        for d in calls(8, seed=0)
    ]
    run = tag(
        tmp_path / "run", dialogues, model__heads__tag__field="rôle标签", trainer__max_steps=1
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ["fit", f"--config={run.folder}/config.yaml", f"--out={tmp_path}/again"]
    subprocess.run(
        [sys.executable, "-m", "maskestra", *command], env=os.environ | locale, check=True
    )
    assert load_model(tmp_path / "again/model").heads["tag"].field == "rôle标签"


@pytest.fixture
def under_slurm(tmp_path):
    path = saved(calls(30, seed=0), tmp_path / "calls.csv")
    flags = ["fit", "--config=tag", *TINY_FLAGS, f"--data.train={path}", "--trainer.max_epochs=1"]
    flags += ["--model.encoder.dropout=0", "--model.heads.tag.dropout=0"]
    cli.run([*flags, f"--out={tmp_path}/alone"])

    def run(tasks, *more):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        job = {"SLURM_NTASKS": str(tasks), "SLURM_JOB_NAME": "job", "SLURM_STEP_ID": "0"}
        job |= {"SLURM_NODEID": "0", "SLURM_NNODES": "1", "OMP_NUM_THREADS": "1"}
        job |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
        command = [sys.executable, "-m", "maskestra", *flags, *more, f"--out={tmp_path}/job"]
        running = [
            subprocess.Popen(
                command, env=os.environ | job | {"SLURM_PROCID": str(n), "SLURM_LOCALID": str(n)}
            )
            for n in range(tasks)
        ]
        try:
            assert [process.wait(200) for process in running] == [0] * tasks
        finally:
            for process in running:
                process.kill()
        weights = (load_model(tmp_path / name / "model").state_dict() for name in ("job", "alone"))
        torch.testing.assert_close(*weights, rtol=0, atol=1e-5)

    return run


@pytest.mark.parametrize(("tasks", "devices"), [(1, 2), (2, 1)])
def test_under_slurm_two_processes_make_one_run(under_slurm, tmp_path, monkeypatch, tasks, devices):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    settings = f"{{class_path: faults.Ranks, init_args: {{folder: {tmp_path}}}}}"
    under_slurm(tasks, f"--trainer.devices={devices}", f"--trainer.callbacks=[{settings}]")
    assert sorted(file.name for file in tmp_path.glob("rank*")) == ["rank 0 of 2", "rank 1 of 2"]
    assert metrics_of(tmp_path / "job")["dialogues"] == {"train": 22, "val": 8}


@pytest.mark.parametrize("fill", [b"\xff", b"\x00", b"\x3c"])
def test_a_model_with_some_weights_overwritten_is_refused(stopped, tmp_path, fill):
    folder = shutil.copytree(stopped / "model", tmp_path / "model")
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-4000, os.SEEK_END)
        file.write(fill * 2000)
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        maskestra.load(folder)


@pytest.mark.parametrize(
    "damage", [lambda x: x[: len(x) // 2], lambda x: b"", lambda x: bytes(len(x))]
)
def test_a_damaged_cache_gives_the_same_run(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path / "cache"))
    files = [saved(calls(12, seed=0), tmp_path / name) for name in ("a.csv", "b.csv")]
    first = tag(tmp_path / "first", files, trainer__max_steps=2)
    time.sleep(0.01)
    for file in filter(lambda path: path.is_file(), (tmp_path / "cache").rglob("[!.]*")):
        file.write_bytes(damage(file.read_bytes()))
    assert tag(tmp_path / "second", files, trainer__max_steps=2).metrics == first.metrics


def test_python_predicts_in_the_unit_that_the_model_was_trained_with(tmp_path):
    run = tag(tmp_path / "run", calls(12, seed=0), data__unit="sentence")
    new = [{"utterances": [{"role": "agent", "text": "Good morning. How can I help?"}]}]

    (cut,) = run.model.predict(new)
    (whole,) = run.model.predict(new, unit="none")

    assert [u.text for u in cut.utterances] == ["Good morning.", "How can I help?"]
    assert [u.text for u in whole.utterances] == ["Good morning. How can I help?"]


def test_predict_reads_the_columns_of_training_where_a_table_has_them(tmp_path):
    sheet = maskestra.to_frame(calls(12, seed=0)).rename(columns={"text": "cleaned"})
    run = tag(tmp_path / "run", sheet, data__columns__text="cleaned")

    def text_read(table):
        (tmp_path / "new.csv").write_text(table)
        out = tmp_path / "out.jsonl"
        words = ["predict", run.folder / "model", tmp_path / "new.csv", "--out", out, "--overwrite"]
        cli.run([*map(str, words)])
        return next(maskestra.read(out)).utterances[0].text

    assert text_read("role,text,cleaned\nagent,uh hello,hello\n") == "hello"
    assert text_read("role,text\nagent,uh hello\n") == "uh hello"
