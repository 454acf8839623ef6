"""Tables from planted results, with no training."""

import csv

import numpy as np
import pytest
from scipy.stats import permutation_test

from maskestra import InputError
from maskestra.scoring import labels
from maskestra.scoring.results import metrics_of, summed
from maskestra.studies.figures import Figure, read_figures
from maskestra.studies.flags import users_layer
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.measuring import measure
from maskestra.studies.plan import Plan
from maskestra.studies.report import write_report
from maskestra.studies.savings import labels_to_reach, savings
from maskestra.studies.spec import read_study

ACCURACY = "test/tag/accuracy"
STUDY = f"""
seeds: [3, 7]
tables:
  acts:
    metrics: [{ACCURACY}]
    groups:
      "=1+1 | <b>$x$":
        rows: {{first: {{}}, second: {{fit: --patience=1}}}}
        published: {{first: [12.5]}}
"""
POOR, GOOD = [5] * 9, [9] * 9


class Planted:
    """A study whose rows have, for each seed, so many of each test dialogue's ten labels right."""

    def __init__(self, path, *rows, text=STUDY, tested="aa"):
        (path / "study.yaml").write_text(text)
        self.plan = Plan(read_study(path / "study.yaml"), users_layer([]), False)
        self.folder = StudyFolder(path / "out")
        for row, seeds, digest in zip(self.plan.rows, rows, tested, strict=True):
            for run, right in zip(row.runs, seeds, strict=False):
                guesses = ([["a"]] * n + [["b"]] * (10 - n) for n in right)
                tallies = [{("tag", "tag"): labels.tally([["a"]] * 10, x)} for x in guesses]
                result = Result(
                    flags=[],
                    metrics={f"test/{k}": x for k, x in metrics_of(summed(tallies)).items()},
                    dialogues={"train": 6, "val": 20},
                    tested=digest,
                    cpu_seconds=30,
                    curves={"val/tag/accuracy": [(1, 0.1), (2, 0.3)]},
                )
                self.folder.store(run, result, tallies)

    def second(self):
        return measure(self.plan, self.folder, "")[1]

    def report(self, overwrite=False):
        write_report(self.plan, self.folder, "maskestra study", overwrite)
        return self.folder.report.read_text("utf-8")


def test_the_mean_spread_gain_and_p_are_numpys_and_scipys(tmp_path):
    first, second = np.random.default_rng(0).integers(0, 8, (2, 2, 9))
    second += 2
    figure = Planted(tmp_path, first.tolist(), second.tolist()).second()
    exact = permutation_test([(second - first).sum(0)], np.sum, permutation_type="samples")
    expected = [second.mean() / 10, second.mean(1).std(ddof=1) / 10, (second - first).mean() / 10]
    assert [figure.mean, figure.sd, figure.gain] == pytest.approx(expected, abs=1e-6)
    assert figure.p == pytest.approx(exact.pvalue, abs=1e-6)


@pytest.mark.parametrize(("other_seed", "significant"), [(6, True), (4, False)])
def test_a_difference_is_significant_only_if_the_seeds_agree(tmp_path, other_seed, significant):
    figure = Planted(tmp_path, [POOR, POOR], [GOOD, [other_seed] * 9]).second()
    assert figure.p < 0.01 and figure.significant == significant


@pytest.mark.parametrize(
    ("first", "second", "seeds", "significant"),
    [
        ("fit", "fit", 1, False),
        ("fit", "fit", 2, True),
        ("attach", "fit", 1, False),
        ("fit", "attach", 1, False),
        ("attach", "fit", 2, True),
        ("fit", "attach", 2, True),
        ("attach", "attach", 1, True),
    ],
)
def test_a_trained_row_needs_two_seeds_to_be_significant_and_rules_need_none(
    tmp_path, first, second, seeds, significant
):
    text = STUDY.replace("[3, 7]", str([*range(seeds)]))
    text = text.replace("first: {}", f"first: {{steps: [{first}]}}")
    text = text.replace("second: {", f"second: {{steps: [{second}], attach: {{distance: 1}}, ")
    figure = Planted(tmp_path, [POOR, POOR], [GOOD, GOOD], text=text).second()
    assert figure.p < 0.01 and figure.significant == significant


def test_rows_that_were_tested_on_other_dialogues_get_no_p(tmp_path):
    figure = Planted(tmp_path, [POOR, POOR], [GOOD, GOOD], tested="ab").second()
    assert (figure.p, figure.significant) == (None, False)


def test_the_page_and_the_sheet_hold_the_figures_and_keep_names_as_text(tmp_path):
    study = Planted(tmp_path, [POOR, [7] * 9], [GOOD])
    study.folder.set_failure(study.plan.rows[1].runs[1], "No <i>luck</i>.")
    page = study.report()
    assert r"| =1+1 \| \<b>\$x\$ | first | 60.0 ± 14.1 |  |  | 12.5 |  |" in page
    assert "|  | second | 90.0 | +40.0 | 0.004 |  | 1 of 2 failed |" in page  # one seed, so no †
    assert r"Failed: No \<i>luck\</i>." in page and "](acts.steps.png)" in page

    with study.folder.figures.open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["group"][:5], first["seeds"]) == ("'=1+1", "3 7")
    assert first["values"] == "0.500000 0.700000"
    assert (first["minutes"], first["study_minutes"]) == ("1.0", "1.5")
    assert (second["gain"], second["status"]) == ("0.4", "1 of 2 failed")
    assert second["flags"] == "fit: --patience=1 --seed_everything=3"
    assert read_figures(study.folder.figures) == measure(study.plan, study.folder, first["command"])


def test_validation_dialogues_count_as_labelled(tmp_path):
    text = STUDY.replace("    groups:", "    by_labels: true\n    groups:")
    page = Planted(tmp_path, [POOR, POOR], [GOOD, GOOD], text=text).report()
    assert "| first | 26 (6 + 20) | 50.0 ± 0.0 |" in page
    assert '"first" with 26 (6 + 20) labelled dialogues, "second" needs at most 26 (100%)' in page


def test_the_labels_needed_include_validation():
    scores = {"scratch": [(5, 0.1), (180, 0.3)], "pretrained": [(5, 0.2), (380, 0.4)]}
    figures = [
        Figure(row=row, metric=ACCURACY, mean=score, train=train, val=20)
        for row, points in scores.items()
        for train, score in points
    ]
    (sentence,) = savings(figures)  # halfway from 25 to 400, on a log scale
    assert sentence.endswith(
        '200 (180 + 20) labelled dialogues, "pretrained" needs about 100 (50%).'
    )


@pytest.mark.parametrize(("score", "needed"), [(0.1, 10), (0.3, 100), (0.4, 1000), (0.5, None)])
def test_the_labels_needed_are_read_off_a_log_scale(score, needed):
    assert labels_to_reach([(10, 0.2), (1000, 0.4)], score) == pytest.approx(needed)


@pytest.mark.parametrize("name", ["report.md", "results.csv", "acts.steps.png"])
def test_a_report_is_renewed_unless_someone_has_edited_it(tmp_path, name):
    Planted(tmp_path, [POOR], []).report()
    study = Planted(tmp_path, [POOR], [GOOD])
    assert "90.0" in study.report()

    path = study.folder.path / name
    ours = path.read_bytes()
    path.write_bytes(ours + b"my remark")
    with pytest.raises(InputError, match=f"{name} is not replaced"):
        study.report()
    assert path.read_bytes().endswith(b"my remark")
    study.report(overwrite=True)
    assert path.read_bytes() == ours
