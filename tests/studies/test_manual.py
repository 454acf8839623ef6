"""The manual's pages on studies and results."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from maskestra import cli, configs
from maskestra.studies.figures import read_figures
from maskestra.studies.flags import users_layer
from maskestra.studies.folder import StudyFolder
from maskestra.studies.measuring import measure
from maskestra.studies.plan import Plan
from maskestra.studies.spec import read_study

DOCS = Path(__file__).parents[2] / "docs"
STUDIES = [name.removeprefix("studies/") for name in configs.shipped() if "studies/" in name]


def block(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / "studies.md").read_text("utf-8"))[0]


def test_the_results_page_is_what_make_results_draws(tmp_path):
    collected = runpy.run_path(DOCS / "studies/collect.py")["collected"]
    page = (DOCS / "results.md").read_text("utf-8")
    emptied = re.sub(r"(?s)(<!-- (?!end).+? -->).*?(<!-- end -->)", r"\1\2", page)
    assert emptied != page == collected(emptied, tmp_path)

    shown = set(re.findall(r"\]\(studies/(.+?)\)", page))
    drawn = {file.name for file in tmp_path.iterdir()}
    committed = {file.name for file in (DOCS / "studies").glob("*.*")} - {"collect.py"}
    assert committed == shown == drawn | {f"{name}.csv" for name in STUDIES}


@pytest.mark.parametrize("name", STUDIES)
def test_a_committed_table_has_the_flags_that_its_command_gives(name, tmp_path):
    committed = read_figures(DOCS / f"studies/{name}.csv")
    words = shlex.split(committed[0].command)
    assert words[:4] == ["maskestra", "study", "--config", name]
    plan = Plan(read_study(configs.find(name, "studies/")), users_layer(words[4:]), full=False)

    def flags_by_row(figures):
        return {
            (x.table, x.group, x.row): sorted(x.flags.replace(";", "").split()) for x in figures
        }

    planned = flags_by_row(measure(plan, StudyFolder(tmp_path), ""))
    measured = flags_by_row(committed)
    rows = planned.keys() & measured.keys()
    assert len(rows) > len(planned) / 2
    assert {row: measured[row] for row in rows} == {row: planned[row] for row in rows}
    assert not any(figure.status for figure in committed)


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("calls.csv", "labelled.csv"):
        Path(name).write_text("text,label\nHello,greeting\n")


def test_the_manuals_command_has_the_runs_that_it_describes(users_files, capsys):
    cli.run([*shlex.split(block("sh"))[1:], "--plan"])
    plan = capsys.readouterr().out
    assert plan.count("(to run)") == 1 + 4 * 2 * 3
    assert plan.count("--data.train=calls.csv") == 1 and "ami:" not in plan


def test_the_manuals_study_has_the_runs_that_it_describes(users_files, capsys):
    Path("mine.yaml").write_text(block("yaml"), "utf-8")
    cli.run(["study", "--config=mine.yaml", "--plan"])
    assert capsys.readouterr().out.count("(to run)") == 2 * (1 + 2 * 3)
