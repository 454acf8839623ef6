"""The manual's pages on studies and results."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from maskestra import cli
from maskestra.configs import shipped

ROOT = Path(__file__).parents[2]


def test_the_results_page_holds_each_studys_report():
    collect, page = runpy.run_path(ROOT / "docs/studies/collect.py"), ROOT / "docs/results.md"
    assert collect["collected"](page.read_text("utf-8")) == page.read_text("utf-8")
    marked = re.findall(r"<!-- study (\S+) -->", page.read_text("utf-8"))
    assert {f"studies/{name}" for name in marked} == {n for n in shipped() if "studies/" in n}


@pytest.mark.parametrize("name", [name for name in shipped() if "studies/" in name])
def test_the_committed_results_are_those_of_all_runs_of_a_shipped_study(name, tmp_path, capsys):
    results = shutil.copytree(ROOT / "docs" / name / "results", tmp_path / "results")
    shutil.copy(ROOT / "docs" / name / "study.txt", tmp_path)  # without the models: git has none
    cli.run(["study", f"--config={name}", f"--out={tmp_path}", "--plan"])
    plan = capsys.readouterr().out
    assert "(to run)" not in plan
    assert plan.count("(finished)") == len(list(results.glob("*.json"))) > 0


def test_the_manuals_study_has_the_runs_that_it_describes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("calls.csv").write_text("text,label\nHello,greeting\n")
    Path("mine.yaml").write_text(
        re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/studies.md").read_text("utf-8"))[0],
        "utf-8",
    )
    cli.run(["study", "--config=mine.yaml", "--plan"])
    assert capsys.readouterr().out.count("(to run)") == 2 * (1 + 2 * 3)
