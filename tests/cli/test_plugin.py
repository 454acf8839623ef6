import re
import shlex
import subprocess
import sys
from pathlib import Path
from random import Random

from planted import TINY_FLAGS

import maskestra

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_head_in_the_manual_trains_saves_and_predicts(tmp_path):
    def run(command):
        args = [sys.executable, "-m", *shlex.split(command)]
        return subprocess.run(args, cwd=tmp_path, capture_output=True, text=True, timeout=200)

    rng, dialogues = Random(0), []
    for number in range(200):
        changes = [False, *(rng.random() < 0.5 for _ in range(11))]
        utterances = [
            {"speaker": sum(changes[: n + 1]) % 2, "text": "well" if change else "and"}
            for n, change in enumerate(changes)
        ]
        dialogues.append({"id": number, "utterances": utterances})
    maskestra.write(dialogues, tmp_path / "calls.jsonl")
    (tmp_path / "handover.py").write_text(block("python"))
    (tmp_path / "handover.yaml").write_text(block("yaml"))
    assert len(block("python").splitlines()) < 40

    fit, predict = block("sh").splitlines()
    for command in (f"{fit} {' '.join(TINY_FLAGS)}", predict):
        assert (done := run(command)).returncode == 0, done.stderr
    for utterance in (u for d in maskestra.read(tmp_path / "result.jsonl") for u in d.utterances):
        assert utterance.predicted["handover"]["value"] == (utterance.text == "well")
    refused = run(predict.replace("--plugin handover.py", ""))
    assert refused.returncode == 1 and "--plugin" in refused.stderr
