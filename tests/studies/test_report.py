"""Tables from planted results, with no training."""

import csv

import numpy as np
import pytest
from scipy.stats import permutation_test

from maskestra.scoring import labels
from maskestra.scoring.results import metrics_of, summed
from maskestra.studies.figures import labels_to_reach, score_rows
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Plan, users_layer
from maskestra.studies.report import write_report
from maskestra.studies.spec import read_study

ACCURACY = "test/tag/accuracy"
STUDY = f"""
seeds: [0, 1]
tables:
  acts:
    metrics: [{ACCURACY}]
    groups:
      "=1+1 | <b>$x$":
        rows: {{first: {{}}, second: {{fit: --patience=1}}}}
        published: {{first: [12.5]}}
"""


@pytest.fixture
def planted(tmp_path):
    """From each row's seeds: how many of each test dialogue's ten labels are right."""
    (tmp_path / "study.yaml").write_text(STUDY)
    plan = Plan(read_study(tmp_path / "study.yaml"), users_layer([]), False)
    folder = StudyFolder(tmp_path / "out")

    def plant(*rows, tested=("a", "a")):
        for row, seeds, digest in zip(plan.rows, rows, tested, strict=True):
            for run, right in zip(row.runs, seeds, strict=False):
                guesses = ([["a"]] * n + [["b"]] * (10 - n) for n in right)
                tallies = [{("tag", "tag"): labels.tally([["a"]] * 10, x)} for x in guesses]
                metrics = {f"test/{k}": x for k, x in metrics_of(summed(tallies)).items()}
                result = Result(flags=[], metrics=metrics, dialogues={"train": 5}, tested=digest)
                result.curves = {"val/tag/accuracy": [(1, 0.1), (2, 0.3)]}
                folder.store(run, result, tallies)
        return score_rows(plan.rows, [ACCURACY], folder)

    return plan, folder, plant


def test_the_mean_spread_gain_and_p_are_numpys_and_scipys(planted):
    first, second = np.random.default_rng(0).integers(0, 8, (2, 2, 9))
    second += 2
    figure = planted[2](first.tolist(), second.tolist())[1].figures[ACCURACY]
    assert figure.mean == pytest.approx(second.mean() / 10)
    assert figure.spread == pytest.approx(second.mean(1).std(ddof=1) / 10)
    assert figure.gain == pytest.approx((second - first).mean() / 10)
    exact = permutation_test([(second - first).sum(0)], np.sum, permutation_type="samples")
    assert figure.p == pytest.approx(exact.pvalue)


@pytest.mark.parametrize(("other_seed", "clear"), [(6, True), (4, False)])
def test_a_difference_is_clear_only_if_the_seeds_agree(planted, other_seed, clear):
    figure = planted[2]([[5] * 9] * 2, [[9] * 9, [other_seed] * 9])[1].figures[ACCURACY]
    assert figure.p < 0.01 and figure.clear == clear


def test_rows_that_were_tested_on_other_dialogues_get_no_p(planted):
    figure = planted[2]([[5] * 9] * 2, [[9] * 9] * 2, tested="ab")[1].figures[ACCURACY]
    assert (figure.p, figure.clear) == (None, False)


def test_the_page_and_the_sheet_hold_the_figures_and_keep_names_as_text(planted):
    plan, folder, plant = planted
    plant([[5] * 9, [7] * 9], [[9] * 9])
    folder.set_failure(plan.rows[1].runs[1], "No <i>luck</i>.")
    write_report(plan, folder, "maskestra study")
    page = (folder.path / "report.md").read_text("utf-8")
    assert r"| =1+1 \| \<b>\$x\$ | first | 60.0 ± 14.1 |  |  | 12.5 |  |" in page
    assert "|  | second | 90.0 † | +40.0 | 0.004 |  | 1 of 2 failed |" in page
    assert r"Failed: No \<i>luck\</i>." in page and "](acts.steps.png)" in page
    with (folder.path / "acts.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["group"][:5], first["seeds"]) == ("'=1+1", "0.50000 0.70000")
    assert (second["gain"], second["status"]) == ("0.4", "1 of 2 failed")


@pytest.mark.parametrize(("score", "needed"), [(0.1, 10), (0.3, 100), (0.4, 1000), (0.5, None)])
def test_the_labels_needed_are_read_off_a_log_scale(score, needed):
    assert labels_to_reach([(10, 0.2), (1000, 0.4)], score) == pytest.approx(needed)
