"""The manual's examples run on stand-ins for the files that they name, and do what the text says.

The example of extending.md is in cli/test_plugin.py, and studies and results in studies/.
"""

import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import yaml
from planted import metrics_of
from samples import TEXTS
from stand_ins import COMMONEST_TOPIC, REPLIES, cases

import maskestra
from maskestra import cli, configs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_ELSEWHERE = {"extending", "studies", "results", "performance", "few-labels"}
BRIEF = {"trainer.max_epochs": 3, "trainer.accelerator": "cpu", "trainer.precision": 32}
BRIEF |= {"model.learning_rate": 0.02, "model.warmup_steps": 0}
NARROW = {"model.encoder.embedding": 16, "model.encoder.hidden": 16}


def path_of(page):
    return ROOT / "README.md" if page == "readme" else ROOT / f"docs/{page}.md"


def blocks(path, *languages):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", path.read_text("utf-8"))
    return [(language, code) for language, code in found if language in languages]


def save_block(page, language, name):
    Path(name).write_text(blocks(path_of(page), language)[0][1], "utf-8")


def table_of(dialogues, *columns):
    rows = [{"call_id": d["id"], **d, **u} for d in dialogues for u in d["utterances"]]
    return pd.DataFrame(rows)[["call_id", "speaker", "role", "text", *columns]]


def utterances_of(source):
    return [utterance for dialogue in maskestra.read(source) for utterance in dialogue.utterances]


def config_of(run):
    return yaml.safe_load(Path(run, "config.yaml").read_text("utf-8"))


def printed_figure(output, metric, column=1):
    (row,) = [line.split() for line in output.splitlines() if line.split()[:1] == [metric]]
    return float(row[column])


class Reader:
    """Follows a page's examples in order, with tiny networks."""

    def __init__(self, page, checkpoint, capsys):
        self.waiting = blocks(path_of(page), "sh", "python")
        self.checkpoint, self.capsys = checkpoint, capsys

    def shell(self, *fit_flags):
        """Run the next block, and return what each of its commands printed."""
        language, script = self.waiting.pop(0)
        assert language == "sh"
        script = re.sub(r"\b(swda|dailydialog):(\w+)", r"swda-\2.jsonl", script).replace("\\\n", "")
        return [self.run(line, *fit_flags) for line in script.splitlines()]

    def python(self):
        """Run the next block, and return its variables."""
        language, code = self.waiting.pop(0)
        assert language == "python"
        variables = {}
        exec(code, variables)
        return variables

    def run(self, line, *fit_flags):
        self.capsys.readouterr()
        match shlex.split(line, comments=True):
            case ["maskestra", "fit", flag] if ".help=" in flag:
                with pytest.raises(SystemExit, match="0"):
                    cli.run(["fit", flag])
            case ["maskestra", "fit", *flags]:
                cli.run(["fit", *flags, *self._tiny(line), *fit_flags])
            case ["maskestra", *words]:
                cli.run(words)
            case ["python", "-m", module, *arguments]:
                with pytest.MonkeyPatch.context() as patch:
                    patch.setattr(sys, "argv", [module, *arguments])
                    runpy.run_path(sys.modules[module].__file__, run_name="__main__")
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")
            case words:
                assert words == ["source", ".venv/bin/activate"]
        return self.capsys.readouterr().out

    def _tiny(self, line):
        if "config.yaml" in line:
            return []
        if "--config link" in line or "Transformer" in line:
            kind = "t5" if "t5" in line else "bert"
            sizes = {"model.encoder.checkpoint": self.checkpoint(kind)}
            sizes["model.encoder.learning_rate"] = 0.01
        elif "--config tag" in line and not re.search("--model.encoder=|joint", line):
            is_offline = "checkpoint=null" in line
            sizes = {} if is_offline else {"model.encoder.checkpoint": self.checkpoint("bert")}
        else:
            sizes = {} if "init_from" in line else NARROW
        return [f"--{flag}={value}" for flag, value in (BRIEF | sizes).items()]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Each file has dialogues of its own."""
    folder = tmp_path_factory.mktemp("manual")
    table_of(cases("calls", 60)).to_csv(folder / "calls.csv", index=False)
    table_of(cases("new", 20)).to_csv(folder / "new.csv", index=False)
    tables = {"labelled": (40, "label", "topic"), "summarised": (40, "summary")}
    tables["held-back"] = 20, "label", "topic", "summary"
    for name, (count, *columns) in tables.items():
        table_of(cases(name, count), *columns).to_csv(folder / f"{name}.csv", index=False)
    for name, count in {"chats": 40, "new": 10}.items():
        maskestra.write(cases(f"{name}.jsonl", count), folder / f"{name}.jsonl")
    for split, count in {"train": 40, "val": 10, "test": 10}.items():
        maskestra.write(cases(f"swda-{split}", count), folder / f"swda-{split}.jsonl")
    return folder


@pytest.fixture
def reader(request, stand_ins, checkpoint, tmp_path, monkeypatch, capsys):
    """A reader of the page that the test is named after. It must reach the page's end."""
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    fit = maskestra.fit

    def tiny_fit(config, overrides=(), **arguments):
        tiny = BRIEF | {"model.encoder.checkpoint": checkpoint("bert")}
        return fit(config, overrides=tiny | dict(overrides), **arguments)

    monkeypatch.setattr(maskestra, "fit", tiny_fit)
    following = Reader(request.node.name.split("_")[1], checkpoint, capsys)
    yield following
    assert not following.waiting


def test_readme_goes_from_a_corpus_and_from_a_frame_to_a_score(reader):
    reader.shell()
    *_, scored = reader.shell("--data.fraction=0.5")
    assert printed_figure(scored, "act/accuracy") > 0.9
    assert len(utterances_of("runs/result.jsonl")) == len(utterances_of("swda-test.jsonl"))

    script = reader.python()
    predictions, held_back = script["predictions"], pd.read_csv("held-back.csv")
    assert (
        predictions[["text", "label"]].values.tolist()
        == held_back[["text", "label"]].values.tolist()
    )
    right = (predictions["predicted_label"] == held_back["label"]).mean()
    assert right > 0.9 and set(predictions["predicted_label_seen"]) == {"no"}
    assert maskestra.score(script["results"])["label/accuracy"] == pytest.approx(right)


def test_the_readmes_script_has_six_lines():
    ((_, script),) = blocks(path_of("readme"), "python")
    assert len([line for line in script.splitlines() if line]) == 6 and ";" not in script


def test_quickstart_tags_the_new_hearings(reader):
    _, inspected, _, _, scored, _ = reader.shell()
    assert "judge" in inspected and "guarantee" in inspected
    assert len(list(maskestra.read("demo/labelled.csv"))) == 60
    assert len(list(maskestra.read("result.jsonl"))) == 50
    commonest = pd.read_csv("demo/new.csv")["label"].value_counts(normalize=True).max()
    assert printed_figure(scored, "label/accuracy") > 2 * commonest
    page = Path("result.html").read_text("utf-8")
    assert all(utterance.text in page for utterance in utterances_of("demo/new.csv"))


def fill_in(sheet, truth):
    """Sort the rows by confidence, and label the less certain half and every mistake."""
    book = openpyxl.load_workbook(sheet)
    header, *values = book.active.values
    rows = [dict(zip(header, row, strict=True)) for row in values]
    for row, label in zip(rows, truth, strict=True):
        assert row["label"] is None
        row["truth"] = label
    rows.sort(key=lambda row: float(row["predicted_label_probability"]))
    for number, row in enumerate(rows):
        if number < len(rows) / 2 or row["predicted_label"] != row["truth"]:
            row["label"] = row["truth"]
        for column, name in enumerate(header, 1):
            book.active.cell(number + 2, column).value = row[name]
    book.save(sheet)
    return sorted((row["text"], row["label"]) for row in rows if row["label"])


def test_tagging_learns_a_new_label_from_the_corrected_sheet(reader):
    new = table_of(cases("new", 20, list(REPLIES)), "label")  # only these two have objections
    new.drop(columns="label").to_csv("new.csv", index=False)
    table_of(cases("held-back", 20, list(REPLIES)), "label").to_csv("held-back.csv", index=False)
    save_block("tagging", "csv", "example.csv")
    assert [utterance["label"] for utterance in utterances_of("example.csv")] == [
        "question",
        "answer",
    ]

    reader.shell()
    typed = fill_in("to-label.xlsx", new["label"])
    with pytest.raises(maskestra.InputError, match="--overwrite"):
        reader.run("maskestra predict runs/tags/model new.csv --out to-label.xlsx")
    kept = [(u.text, u["label"]) for u in utterances_of("to-label.xlsx") if u.get("label")]
    assert sorted(kept) == typed

    reader.shell()
    assert sum(metrics_of(Path("runs/tags-2"))["dialogues"].values()) == 40 + 20
    _, _, compared, _ = reader.shell()
    before, after, _, p = (printed_figure(compared, "label/accuracy", n) for n in range(1, 5))
    assert before < 0.9 and after > 0.95 and p < 0.05
    assert Path("confusion.png").read_bytes().startswith(b"\x89PNG")


def test_pretraining_has_a_twin_that_differs_only_in_its_start(reader, caplog):
    reader.shell()
    assert "HBLSTMCRF of model.init_from is read, frozen" in caplog.text
    reader.shell()
    tuned, twin = config_of("runs/tags"), config_of("runs/twin")
    assert twin == tuned | {"out": "runs/twin", "model": tuned["model"] | {"init_from": None}}
    tuned, twin = metrics_of(Path("runs/tags")), metrics_of(Path("runs/twin"))
    assert tuned["test_digest"] == twin["test_digest"] and tuned["dialogues"] == twin["dialogues"]
    assert tuned["test/tag/accuracy"] > 0.9 and twin["test/tag/accuracy"] > 0.9
    assert tuned["test/loss"] != twin["test/loss"]
    reader.shell()
    tuned = config_of("runs/tuned")["model"]["encoder"]
    assert tuned["init_args"]["hidden"] == 16  # only pretraining was told so


def test_summaries_name_the_topics_of_new_dialogues(reader):
    *_, scored = reader.shell()
    assert printed_figure(scored, "summary/rouge1") > 0.9
    assert config_of("runs/summaries")["model"]["encoder"]["class_path"] == "DAHS2S"
    assert len({d.predicted["summary"] for d in maskestra.read("summaries.jsonl")}) == 3
    reader.shell("--model.heads.summary.most_tokens=4")
    assert metrics_of(Path("runs/t5"))["val/summary/rouge1"] > 2 * COMMONEST_TOPIC


def links_in(source):
    dialogues = maskestra.read(source) if isinstance(source, str) else source
    return {(d.id, x["source"], x["target"]) for d in dialogues for x in d.predicted["links"]}


def test_attachment_links_by_rules_and_trains_on_them(reader):
    _, shown = reader.shell()
    weak, chats = list(maskestra.read("weak.jsonl")), list(maskestra.read("chats.jsonl"))
    assert [d.links for d in weak] == [d.links for d in chats]
    assert {(d.id, 0, 1) for d in chats} <= links_in(weak)
    assert all(d.predicted["candidates"] for d in weak) and chats[0].utterances[0].text in shown

    reader.shell("--model.learning_rate=0.003")
    by_rules, learnt = (
        links_in(maskestra.attach(maskestra.read("new.jsonl"))),
        links_in("linked.jsonl"),
    )
    assert 2 * len(by_rules & learnt) / (len(by_rules) + len(learnt)) > 0.7

    reader.python()
    save_block("attachment", "python", "my_rules.py")
    _, printed = reader.shell()
    saved, with_own_rules = Path("labels.json").read_text("utf-8"), links_in("weak.jsonl")
    assert "first_answer" in saved and "long_silence" in saved
    assert [bool(json.loads(line)["predicted"]["links"]) for line in printed.splitlines()] == [
        True
    ] * 10

    assert links_in(reader.python()["linked"]) == with_own_rules
    assert "first_answer" not in Path("labels.json").read_text("utf-8")


def test_formats_gives_captions_their_roles(reader):
    Path("meetings").mkdir()
    Path("meetings/monday.vtt").write_text(TEXTS["teams.vtt"], "utf-8")
    save_block("formats", "yaml", "roles.yaml")
    reader.shell()
    cues, sentences = utterances_of("meetings"), utterances_of("meetings.jsonl")
    assert " ".join(u.text for u in sentences) == " ".join(u.text for u in cues)
    assert {(u.speaker == "Ines Okoro", u.role) for u in sentences} == {
        (True, "agent"),
        (False, "caller"),
    }


def test_data_shows_a_dialogue_that_can_be_read(reader):
    ((_, example),) = blocks(path_of("data"), "json")
    Path("example.jsonl").write_text(example.replace("\n", ""), "utf-8")
    assert list(maskestra.read("example.jsonl")) == [json.loads(example)]


def test_training_trains_several_heads_on_several_sources(reader):
    listed, shown = reader.shell()
    assert all(name in listed for name in configs.shipped())
    assert yaml.safe_load(shown)["monitor"] == "val/tag/micro_f1"

    save_block("training", "yaml", "joint.yaml")
    _, tested = reader.shell()
    assert list(config_of("runs/joint")["model"]["heads"]) == ["word", "code", "topic"]
    assert printed_figure(tested, "test/topic/accuracy") > 0.9
    assert printed_figure(tested, "test/code/accuracy") > 0.9
    for path in re.findall(r"(?m)^\| `(\S+)` \|", path_of("training").read_text("utf-8")):
        assert list(Path("runs/joint").glob(path))
    with pytest.raises(maskestra.InputError, match="another split"):
        reader.run("maskestra test --out runs/joint --data.test_holdout=0.2")


def test_predicting_scores_only_labels_that_were_not_trained_on(reader, caplog):
    trained = maskestra.fit("tag", train="labelled.csv", out="runs/tags")
    _, shown, scored = reader.shell()
    assert "held-back-2" in shown and "held-back-3" not in shown
    assert json.loads(scored) == maskestra.score("result.jsonl")
    assert json.loads(scored)["label/accuracy"] > 0.9
    assert set(utterances_of("result.jsonl")[0].predicted["label"]) == {
        "value",
        "probability",
        "seen",
    }

    # Wrong labels where it trained would lower the score, if they were counted.
    own = maskestra.to_frame(trained.model.predict(maskestra.read("labelled.csv")))
    seen = own["predicted_label_seen"] == "label"
    assert seen.sum() == 6 * trained.metrics["dialogues"]["train"]
    own.loc[seen, "label"] = "wrong"
    both = [*maskestra.read(own), *maskestra.read("result.jsonl")]
    assert maskestra.score(both)["label/accuracy"] == json.loads(scored)["label/accuracy"]
    assert f'{seen.sum()} of {len(own) + 6 * 20} labels in "label" are left out' in caplog.text

    script = reader.python()
    assert script["call"].utterances[0].predicted["label"]["value"] == "question"
    assert config_of(script["run"].folder)["patience"] == 2
    truth = table_of(cases("new", 20), "label")["label"]
    assert (pd.read_excel("result.xlsx")["predicted_label"] == truth).mean() > 0.9


def test_agreement_compares_files_and_columns(reader):
    ann = pd.read_csv("labelled.csv").drop(columns="topic")
    bob = ann.assign(label=ann["label"].mask(ann.index % 10 == 0, "unsure"))
    ann.to_csv("ann.csv", index=False)
    bob.to_excel("bob.xlsx", index=False)
    ann.assign(ann=ann["label"], bob=bob["label"], eve=ann["label"]).to_csv("coded.csv")
    files, columns = reader.shell()
    assert "The coders agree on 90.0%" in files and json.loads(columns)["agreement"] == 0.9
    assert len(utterances_of("disputed.xlsx")) == len(ann) / 10
    assert reader.python()["found"]["pairs"] == json.loads(columns)["pairs"][:1]


def test_models_prints_settings_with_their_defaults(reader):
    encoder, head = (" ".join(printed.split()) for printed in reader.shell())
    assert "passage_tokens" in encoder and "default: 256" in encoder
    assert "own_state" in head and "default: label" in head


def test_scale_trains_on_two_processes_and_resumes(reader):
    reader.shell("--trainer.max_epochs=1")
    first = metrics_of(Path("runs/base"))
    assert int(config_of("runs/base")["trainer"]["devices"]) == 2
    reader.shell("--trainer.max_epochs=2", "--trainer.devices=1")
    resumed = metrics_of(Path("runs/base"))
    assert (first["epoch"], resumed["epoch"]) == (1, 2) and resumed["val/loss"] < first["val/loss"]


def test_every_page_with_examples_has_a_test():
    tested = {name.split("_")[1] for name in globals() if name.startswith("test_")}
    with_examples = {page.stem.lower() for page in PAGES if blocks(page, "sh", "python")}
    assert with_examples <= tested | TESTED_ELSEWHERE


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_links_to_every_page():
    readme = prose_of(path_of("readme"))
    assert all(f"]({page.relative_to(ROOT).as_posix()})" in readme for page in PAGES[1:])
