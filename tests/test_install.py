"""The package as a user gets it: in a new environment, and far from this folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.install
HAS_ADAPTER = "from maskestra.layers.backbone.adapter import SHIPPED; print(SHIPPED.is_file())"


def test_a_wheel_and_a_git_url_each_give_a_working_command(tmp_path):
    def run(*command):
        environment = {key: x for key, x in os.environ.items() if key != "PYTHONPATH"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "venv")
    pip, python, maskestra = (
        tmp_path / "venv/bin" / name for name in ("pip", "python", "maskestra")
    )
    run("git", "clone", ROOT, "clone")
    run(pip, "wheel", "--no-deps", "./clone")
    (wheel,) = tmp_path.glob("maskestra-*.whl")
    for name, source in [("wheel", wheel), ("git", f"git+{(tmp_path / 'clone').as_uri()}")]:
        run(pip, "uninstall", "--yes", "maskestra")
        run(pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
        run(python, "-m", "maskestra.corpora.hearings", "data")
        brief = ["--data.train=data/labelled.csv", "--trainer.max_steps=2"]
        run(maskestra, "fit", "--config=pretrain", *brief, f"--out={name}/base")
        offline = "--model.encoder.checkpoint=null"
        start = f"--model.init_from={name}/base/model"
        run(maskestra, "fit", "--config=tag", *brief, start, offline, f"--out={name}/tags")
        assert run(python, "-c", HAS_ADAPTER).strip() == "True"
        run(maskestra, "predict", f"{name}/tags/model", "data/new.csv", f"--out={name}/a.xlsx")
        linked = run(maskestra, "attach", f"{name}/a.xlsx")
        run(maskestra, "convert", f"{name}/a.xlsx", f"--out={name}/a.html")
        dialogue = json.loads(linked.partition("\n")[0])
        assert dialogue["predicted"]["links"]
        assert dialogue["utterances"][0]["predicted"]["label"]["value"]
        assert "least confident" in (tmp_path / name / "a.html").read_text("utf-8")
