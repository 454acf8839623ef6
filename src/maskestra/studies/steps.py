"""What one run does, in a process of its own."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from maskestra import corpora, formats, output
from maskestra.corpora.splits import SPLITS
from maskestra.dialogue import Dialogue
from maskestra.files import digest
from maskestra.model.folder import load_model
from maskestra.model.predictor import Predictor
from maskestra.scoring.comparison import words_of
from maskestra.scoring.results import Tallies, metrics_of, summed, tallies_of
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Run
from maskestra.training.cli import MaskestraCLI
from maskestra.training.launch import data_in, launch
from maskestra.training.run import RunFolder
from maskestra.training.sources import Opened
from maskestra.weak.attacher import Attacher

Outcome = tuple[Result, list[Tallies]]


def attach(run: Run, folder: StudyFolder) -> Outcome:
    """Fit the label model on the training split, and attach and score every split."""
    assert run.rules is not None
    settings, data = msgspec.structs.asdict(run.rules), data_in(run.flags)
    settings["dev"] = run.rules.dev and corpora.read(run.rules.dev)
    attacher = Attacher(**settings)
    data.check_named("train")
    result, tallies = Result(flags=[*run.flags], metrics={}, dialogues={}), {}
    for split in filter(data.sources.get, SPLITS):
        sources, path = Opened.all(data.sources[split], data.reading), _attached(run, folder, split)
        output.write(attacher.attach(d for source in sources for d in source.dialogues()), path)
        tallies[split] = [*map(tallies_of, corpora.read(path))]
        result.dialogues[split] = len(tallies[split])
        result.metrics |= _metrics(split, tallies[split])
    if "test" in tallies:
        result.tested = _digest(corpora.read(_attached(run, folder, "test")))
    return result, tallies.get("test", [])


def _attached(run: Run, folder: StudyFolder, split: str) -> Path:
    return folder.of(run) / f"{split}.jsonl"


def _metrics(split: str, tallies: Iterable[Tallies]) -> dict[str, float]:
    return {f"{split}/{name}": x for name, x in metrics_of(summed(tallies)).items()}


def fit(run: Run, folder: StudyFolder, plugins: list[str]) -> Outcome:
    """It is `maskestra fit`, which goes on from its checkpoint if it has one."""
    own = RunFolder(folder.of(run))
    if not own.last.exists():
        shutil.rmtree(own.path, ignore_errors=True)
    args = ["fit", *run.flags, *_inherited(run, folder), f"--out={own.path}"]
    args += [f"--ckpt_path={own.last}"]
    # With several devices, Lightning starts the other processes from this line.
    main = Path(formats.__file__).parents[1] / "__main__.py"
    sys.argv = [str(main), *args, *(f"--plugin={plugin}" for plugin in plugins)]
    cli = launch(args)

    record, parts = json.loads(own.metrics.read_bytes()), cli.datamodule.parts
    metrics = {name: x for name, x in record.items() if name.startswith(("val/", "test/"))}
    tallies = [*_tested(cli)] if run.step == "fit" else []
    if any(earlier.step == "attach" for earlier in run.needs):  # those are of the rules' links
        metrics = {name: x for name, x in metrics.items() if not name.startswith("test/")}
    result = Result(
        flags=[*run.flags],
        metrics=metrics | _metrics("test", tallies),
        dialogues={split: sum(int(p.usable.sum()) for p in own) for split, own in parts.items()},
        tested=_digest(_test_dialogues(cli)) if tallies else "",
        epoch=record["epoch"],
        converged=cli.best.is_spent(),
        curves=_curves(own.path),
        versions=record["versions"],
    )
    return result, tallies


def _inherited(run: Run, folder: StudyFolder) -> Iterator[str]:
    for earlier in run.needs:
        if earlier.step == "pretrain":
            yield f"--model.init_from={RunFolder(folder.of(earlier)).model}"
            continue
        for split in SPLITS:
            if (path := _attached(earlier, folder, split)).exists():
                yield f"--data.{split}={json.dumps([{'path': str(path), 'encoding': 'utf-8'}])}"


def _tested(cli: MaskestraCLI) -> Iterator[Tallies]:
    """What `predict` and `score` make of each test dialogue, with a tag named by its head."""
    network = load_model(cli.run.model)
    if not network.predicting:
        return
    heads = {getattr(head, "field", None): name for name, head in network.heads.items()}
    predictor = Predictor(network, str(cli.trainer.strategy.root_device))
    for dialogue in predictor.predict(_test_dialogues(cli), probabilities=True):
        yield {
            (kind, heads.get(name, name) if kind == "tag" else name): counts
            for (kind, name), counts in tallies_of(dialogue).items()
        }


def _test_dialogues(cli: MaskestraCLI) -> Iterator[Dialogue]:
    """Without the predictions that they came with."""
    for part in cli.datamodule.parts.get("test", []):
        for dialogue in compress(part.opened.dialogues(), part.usable):
            for item in (dialogue, *dialogue.utterances):
                item.pop("predicted", None)
            yield dialogue


def _digest(dialogues: Iterable[Dialogue]) -> str:
    return digest([*map(words_of, dialogues)])


def _curves(path: Path) -> dict[str, Any]:
    """From the TensorBoard events, which hold a resumed run's earlier part too."""
    events = EventAccumulator(str(path), {"scalars": 0}).Reload()
    return {
        name: sorted({e.step + 1: round(e.value, 5) for e in events.Scalars(name)}.items())
        for name in events.Tags()["scalars"]
        if name.startswith("val/")
    }
