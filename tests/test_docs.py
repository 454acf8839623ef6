"""The manual's commands, in their order, on stand-ins for the files that they name."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from planted import hearings
from samples import TEXTS

import maskestra
from maskestra import cli

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "docs/your-data.md", "docs/formats.md", "docs/attachment.md"]
PAGES += [
    "docs/predicting.md",
    "docs/training.md",
    "docs/models.md",
    "docs/scale.md",
]  # extending.md has its own


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"))


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, pretrained, fit):
    folder, dialogues = tmp_path_factory.mktemp("manual"), hearings(8)
    for utterance in (u for dialogue in dialogues for u in dialogue.utterances):
        utterance["act"] = utterance["label"]
    for name in (
        "calls.csv",
        "labelled.csv",
        "new.csv",
        "held-back.csv",
        "chats.jsonl",
        "new.jsonl",
    ):
        maskestra.write(dialogues, folder / name)
    for split in ("train", "val"):
        maskestra.write(dialogues, folder / f"swda-{split}.jsonl")
    (folder / "meetings").mkdir()
    (folder / "meetings/monday.vtt").write_text(TEXTS["teams.vtt"], "utf-8")
    (folder / "roles.yaml").write_text(blocks("docs/formats.md", "yaml")[0], "utf-8")
    (folder / "my_rules.py").write_text(blocks("docs/attachment.md", "python")[0], "utf-8")
    fit("pretrain", folder / "runs/base", f"--data.train={folder}/calls.csv")
    fit("tag", folder / "runs/acts", f"--data.train={folder}/calls.csv")
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_run(page, stand_ins, checkpoint, tmp_path, monkeypatch, capsys):
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    script = re.sub(r"\bswda:(\w+)", r"swda-\1.jsonl", "".join(blocks(page, "sh")))
    commands = [
        shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()
    ]
    commands = [command[1:] for command in commands if command[:1] == ["maskestra"]]
    assert commands
    for command in commands:
        line = " ".join(command)
        if "--ckpt_path" in line:
            command += ["--out=runs/base"]  # the stand-in run was made in another folder
        elif command[0] == "fit":
            if "--out" in command:
                shutil.rmtree(command[command.index("--out") + 1], ignore_errors=True)
            command += ["--trainer.max_steps=1", "--trainer.precision=32"]
            if "--config link" in line or "Transformer" in line:
                command += [f"--model.encoder.checkpoint={checkpoint('bert')}"]
            elif "init_from" not in line:
                command += ["--model.encoder.embedding=16", "--model.encoder.hidden=16"]
        cli.run(command)
    for code in blocks(page, "python"):
        exec(code, {})
