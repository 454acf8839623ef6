import json
import subprocess
import sys

import pytest
import yaml
from planted import metrics_of

from maskestra import InputError, cli, configs
from maskestra.corpora.catalogue import CATALOGUE


def run(capsys, *args):
    cli.run([str(arg) for arg in args])
    return capsys.readouterr().out


def test_predict_then_score_gives_the_runs_test_metrics(tagger, echo, tmp_path, capsys):
    printed = run(capsys, "predict", tagger / "model", echo / "test.jsonl")
    assert (
        run(capsys, "predict", tagger / "model", echo / "test.jsonl", "--out", tmp_path / "r.jsonl")
        == ""
    )
    assert (tmp_path / "r.jsonl").read_text() == printed
    scores = json.loads(run(capsys, "score", tmp_path / "r.jsonl", "--json"))
    assert scores["label/macro_f1"] == metrics_of(tagger)["test/tag/macro_f1"]
    assert "green" in run(capsys, "score", tmp_path / "r.jsonl")


def test_convert_takes_reader_settings(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("call,said,act\n1,café,?\n", "cp1252")
    flags = ["--columns.text=said", "--encoding=cp1252", "--missing=[?, -]"]
    expected = {"id": "1", "utterances": [{"text": "café"}]}
    assert json.loads(run(capsys, "convert", tmp_path / "a.csv", *flags)) == expected


def test_an_output_never_replaces_an_input_and_is_whole_or_absent(tmp_path, capsys):
    (tmp_path / "a.jsonl").write_text('{"utterances": []}\nbroken\n')
    with pytest.raises(InputError, match="also an input"):
        run(capsys, "convert", tmp_path, "--out", tmp_path / "a.jsonl")
    with pytest.raises(InputError, match="line 2"):
        run(capsys, "convert", tmp_path, "--out", tmp_path / "b.jsonl")
    assert [file.name for file in tmp_path.iterdir()] == ["a.jsonl"]


def test_show_keeps_text_as_text_and_marks_disagreements(tmp_path, capsys):
    predicted = {"act": {"value": "ask", "probability": 0.75}}
    utterance = {"text": "[red]hi[/x] \x1b[2J:smile:", "act": "tell", "predicted": predicted}
    whole = {"summary": "A greeting.", "references": [{"id": "law-1", "probability": 0.5}]}
    (tmp_path / "a.jsonl").write_text(json.dumps({"utterances": [utterance], "predicted": whole}))
    shown = run(capsys, "show", tmp_path / "a.jsonl")
    assert "[red]hi[/x]  [2J:smile:" in shown
    assert "ask 0.75 (gold: tell)" in shown
    assert "references: law-1 0.50\nsummary: A greeting." in shown


def test_lists_name_every_corpus_with_its_terms_and_every_config(capsys):
    listing = run(capsys, "corpus", "list")
    assert all(entry.terms in listing and entry.makers in listing for entry in CATALOGUE.values())
    names = [line.split()[0] for line in run(capsys, "config", "list").splitlines()]
    assert names[:3] == ["adapter", "link", "pretrain"]
    assert run(capsys, "config", "show", "tag") == configs.find("tag").read_text()


@pytest.mark.parametrize("args", ["convert absent.csv", "convert", "frobnicate", "config show x"])
def test_a_mistake_is_one_line_and_a_failing_exit(args):
    done = subprocess.run(
        [sys.executable, "-m", "maskestra", *args.split()], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: ") and done.stderr.count("\n") == 1


def test_inspect_says_what_was_understood(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    rows = ["a,Ana,[red]hi,greet", "a,Bo,hello,Greet ", "a,Ana,so,None", "b,Bo,bye then,"]
    (tmp_path / "a.csv").write_text("\n".join(["call,speaker,text,act", *rows]))
    printed = " ".join(run(capsys, "inspect", tmp_path / "a.csv").split())
    for expected in [
        "2 dialogues, 4 utterances",
        "characters an utterance 2 5 7 8",
        "act 3 utterances 2 greet 2, None 1",
        "--missing='[n/a,None]'",
        "Ana [red]hi",
        "role no: give --roles",
        "tag yes: field=act",
    ]:
        assert expected in printed


def test_inspect_shows_each_format_with_its_speakers_and_first_turns(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Roe, Uma  0:03\nReady?\n\nIvo  0:05\nYes.\n")
    (tmp_path / "b.txt").write_text("Ivo: Two points.\nHall: Booked.\nThat is it.\nLee, Z: Good.\n")
    printed = " ".join(run(capsys, "inspect", tmp_path, '--speakers=[Ivo, "Lee, Z"]').split())
    for expected in [
        "otter 1 typed 1",
        "Ivo 2 Roe, Uma 1 Lee, Z 1",
        "5.0 Ivo Yes.",
        "Lee, Z Good.",
    ]:
        assert expected in printed


def test_a_model_that_finds_none_of_its_roles_names_the_option(tagger, tmp_path, capsys, caplog):
    (tmp_path / "a.txt").write_text("Ana: it is red\nBo: it is blue\n")
    (tmp_path / "roles.yaml").write_text("Ana: agent\nBo: customer\n")
    run(capsys, "predict", tagger / "model", tmp_path / "a.txt", "--roles", tmp_path / "roles.yaml")
    assert "--roles" not in caplog.text
    run(capsys, "predict", tagger / "model", tmp_path / "a.txt")
    assert "relies on roles (agent, customer)" in caplog.text
    assert "--roles FILE" in caplog.text


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("--config=badene/gold", (100, 300)),
        ("--config=tag --model.encoder=BiLSTM --model.encoder.hidden=8", (100, 8)),
        ("--config=badene/gold --model.encoder=HBLSTMCRF", (300, 256)),
        ("--config=badene/gold --model.init_from=PRETRAINED", (16, 16)),
    ],
)
def test_each_encoder_has_its_own_default_sizes(capsys, pretrained, flags, sizes):
    flags = flags.replace("PRETRAINED", str(pretrained / "model"))
    with pytest.raises(SystemExit):
        cli.run(["fit", *flags.split(), "--print_config"])
    settings = yaml.safe_load(capsys.readouterr().out)["model"]["encoder"]["init_args"]
    assert (settings["embedding"], settings["hidden"]) == sizes
