import json
import os
import subprocess
import sys

import pytest
import torch
import yaml
from planted import TINY_FLAGS, echo_dialogues, hearings, metrics_of
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import maskestra
from maskestra import InputError, cli
from maskestra.kernels.hardware import has_bf16
from maskestra.scoring.results import score

HEADS = ["word", "next", "role", "sentence", "reference"]


def weights(run):
    return load_file(run / "model" / "model.safetensors")


def test_context_counts_where_only_the_previous_utterance_decides_the_label(tagger):
    assert metrics_of(tagger)["test/tag/accuracy"] > 0.98


def test_a_run_folder_holds_what_the_contract_says(pretrained):
    files = {str(path.relative_to(pretrained)) for path in pretrained.rglob("*")}
    model = ["config.json", "model.safetensors", "tokenizer.json", "references.jsonl"]
    assert files >= {"config.yaml", "checkpoints/last.ckpt", *(f"model/{f}" for f in model)}
    assert metrics_of(pretrained).keys() >= {"seed", "versions", "data_digest", "val/loss"}
    curves = EventAccumulator(str(pretrained)).Reload().Tags()["scalars"]
    assert set(curves) >= {f"{split}/{head}/loss" for split in ("train", "val") for head in HEADS}
    assert set(curves) >= {"train/learning_rate", "train/tokens_per_second", "val/reference/f1"}
    assert set(curves) >= {"val/word/accuracy", "val/role/accuracy", "val/sentence/bleu4"}


def test_the_same_seed_gives_the_same_model(fit, court, tmp_path, monkeypatch):
    def trained(name, seed, *flags):
        monkeypatch.setenv("MASKESTRA_CACHE", str(tmp_path / f"cache-{name}"))
        data = f"--data.train={court}/hearings.jsonl"
        run = fit("pretrain", tmp_path / name, data, f"--seed_everything={seed}", *flags, epochs=2)
        return {file.name: file.read_bytes() for file in (run / "model").iterdir()}

    first = trained("a", 1)
    assert trained("b", 1, "--data.workers=1") == first
    assert trained("c", 2)["model.safetensors"] != first["model.safetensors"]


def test_two_processes_reach_the_weights_and_metrics_of_one(fit, court, tmp_path):
    plain = [
        {"id": d.id, "utterances": [{"text": u.text} for u in d.utterances]} for d in hearings(60)
    ]
    maskestra.write(plain, tmp_path / "plain.jsonl")  # so that a rank can lack a head's targets
    maskestra.write(hearings(1), tmp_path / "one.jsonl")  # and a validation batch
    flags = [
        f"--data.train=[{court}/hearings.jsonl, {tmp_path}/plain.jsonl]",
        f"--data.val={tmp_path}/one.jsonl",
        f"--data.test={court}/hearings.jsonl",
        f"--data.references={court}/articles.jsonl",
        "--model.encoder.dropout=0",
    ]
    one = fit("pretrain", tmp_path / "one", *flags)
    command = [sys.executable, "-m", "maskestra", "fit", "--config=pretrain", *TINY_FLAGS, *flags]
    command += ["--trainer.devices=2", "--trainer.max_epochs=1", f"--out={tmp_path}/two"]
    subprocess.run(command, check=True, timeout=200, env=os.environ | {"OMP_NUM_THREADS": "1"})
    torch.testing.assert_close(weights(tmp_path / "two"), weights(one), rtol=0, atol=1e-5)
    scores = [
        {k: v for k, v in metrics_of(run).items() if "/" in k} for run in (one, tmp_path / "two")
    ]
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)


@pytest.mark.parametrize("grace", [0, 100])
def test_early_stopping_keeps_the_best_model_since_the_grace_ended(fit, echo, tmp_path, grace):
    wrong = list(echo_dialogues(20, seed=3))
    for utterance in (u for dialogue in wrong for u in dialogue["utterances"]):
        utterance["label"] = "start"  # so that learning makes validation worse
    maskestra.write(wrong, tmp_path / "wrong.jsonl")
    flags = [f"--data.train={echo}/train.jsonl", f"--data.val={tmp_path}/wrong.jsonl"]
    flags += [f"--data.test={tmp_path}/wrong.jsonl", "--monitor=val/loss", "--patience=2"]
    run = fit("tag", tmp_path / "run", *flags, f"--grace_steps={grace}", epochs=30)
    events = EventAccumulator(str(run)).Reload().Scalars("val/loss")
    losses, metrics = [event.value for event in events], metrics_of(run)
    overtaken = sum(event.step < grace for event in events[1:])
    assert len(losses) == metrics["epoch"] + 2 < 30
    assert metrics["val/loss"] == metrics["test/loss"] == pytest.approx(min(losses[overtaken:]))
    assert (min(losses) < min(losses[overtaken:])) == bool(grace)


@pytest.mark.parametrize(
    ("flags", "steps"), [([], [5, 10, 15]), (["--trainer.val_check_interval=1.0"], [15])]
)
def test_a_long_epoch_is_validated_on_the_way(fit, echo, tmp_path, monkeypatch, flags, steps):
    monkeypatch.setattr("maskestra.training.trainer.MOST_UNVALIDATED", 6)
    monkeypatch.setattr("maskestra.data.mix.Mix.steps", lambda *_: 15)
    run = fit("tag", tmp_path / "run", f"--data.train={echo}/train.jsonl", *flags)
    events = EventAccumulator(str(run)).Reload().Scalars("val/loss")
    assert [event.step + 1 for event in events] == steps


def test_a_run_cut_short_by_steps_is_still_validated_and_saved(fit, echo, tmp_path):
    run = fit("tag", tmp_path / "run", f"--data.train={echo}/train.jsonl", "--trainer.max_steps=3")
    assert "val/tag/micro_f1" in metrics_of(run)


@pytest.mark.skipif(not has_bf16("cpu"), reason="this CPU has no bf16")
def test_bf16_is_chosen_by_itself_and_validation_still_equals_predict(echo, tmp_path, caplog):
    flags = [*TINY_FLAGS[:-1], f"--data.train={echo}/train.jsonl", f"--data.val={echo}/val.jsonl"]
    cli.run(["fit", "--config=tag", *flags, "--trainer.max_epochs=1", f"--out={tmp_path}/run"])
    assert "trained in bf16" in caplog.text
    results = maskestra.load(tmp_path / "run/model").predict(maskestra.read(echo / "val.jsonl"))
    expected = score(results, "val").metrics["label/macro_f1"]
    assert metrics_of(tmp_path / "run")["val/tag/macro_f1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    ["--out={run}", "--model.init_from={run}/model", "--ckpt_path={run}/checkpoints/last.ckpt"],
)
@pytest.mark.parametrize(("command", "split"), [("validate", "val"), ("test", "test")])
def test_validate_and_test_score_a_trained_model_and_write_nothing(
    tagger, echo, capsys, model, command, split
):
    before = {path: path.stat().st_mtime_ns for path in tagger.rglob("*")}
    cli.run([command, model.format(run=tagger), f"--data.{split}={echo}/{split}.jsonl"])
    (row,) = [
        line for line in capsys.readouterr().out.splitlines() if f"{split}/tag/accuracy" in line
    ]
    assert float(row.split()[1]) == pytest.approx(
        metrics_of(tagger)[f"{split}/tag/accuracy"], abs=0.01
    )
    assert before == {path: path.stat().st_mtime_ns for path in tagger.rglob("*")}


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--model.without=[tga]", "tga, not one of tag"),
        ("--model.heads.tag.field=act", "fields found are label, role, text"),
        ("--model.heads.tag.feild=act", "feild"),
        (
            "--model.encoder=RoleAware --model.encoder.attention_heads=5",
            "attention_heads must be a divisor",
        ),
        ("--model.encoder.attention_heads=5", "HBLSTMCRF.*attention_heads"),
        ("--model.encoder=Bert", "^--model.encoder: Bert is not one of .*RoleAware"),
        ("--model.heads.tag=Tagger", "^--model.heads: Tagger is not one of .*TagHead"),
        ("--model.init_from=nowhere", "not a model folder"),
        ("--monitor=val/word/accuracy", "val/word/accuracy is not one of"),
        ("--monitor=val/tag/f1", "val/tag/micro_f1"),
        ("--data.val=absent.csv", "absent.csv: no such file"),
        ("--data.trian=a.csv", "trian"),
        ("--data.fraction=25", "shares"),
        ("--ckpt_path=https://example.invalid/a.ckpt", "not a file"),
    ],
)
def test_a_mistake_is_named_before_a_folder_is_made(fit, echo, tmp_path, flag, message):
    with pytest.raises(InputError, match=message):
        fit("tag", tmp_path / "run", f"--data.train={echo}/val.jsonl", *flag.split())
    assert not (tmp_path / "run").exists()


def test_an_existing_run_is_not_written_over(fit, echo, tagger):
    with pytest.raises(InputError, match="in use"):
        fit("tag", tagger, f"--data.train={echo}/val.jsonl")


def test_the_saved_config_repeats_the_run(pretrained, tmp_path):
    assert yaml.safe_load((pretrained / "config.yaml").read_text())["seed_everything"] == 0
    cli.run(["fit", f"--config={pretrained}/config.yaml", f"--out={tmp_path}/again"])
    assert json.dumps(metrics_of(tmp_path / "again")) == json.dumps(metrics_of(pretrained))
