"""What one run of a study does, in a process of its own."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from maskestra import corpora, output
from maskestra.data.coding import Coding
from maskestra.errors import InputError
from maskestra.identity.fingerprints import Fingerprints, digest_of_contents
from maskestra.scoring.results import Tallies, metrics_of, summed, tallies_of
from maskestra.scoring.storage import decode_tallies
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Run
from maskestra.training.config import SPLITS, Source
from maskestra.training.fit import fit as train
from maskestra.training.folder import RunFolder
from maskestra.training.parsing import parse_flags
from maskestra.training.splits.sources import SourceFiles, View
from maskestra.weak.attacher import Attacher

Outcome = tuple[Result, list[Tallies]]


def attach(run: Run, folder: StudyFolder) -> Outcome:
    """Fit the label model on the training split, and attach and score every split."""
    assert run.rules is not None
    settings, data = msgspec.structs.asdict(run.rules), parse_flags(run.flags).data
    settings["dev"] = run.rules.dev and corpora.read(run.rules.dev)
    attacher = Attacher(**settings)
    if not data.sources("train"):
        raise InputError("There is no data. Name a file or a folder with --data.train.")

    result, tallies = Result(flags=[*run.flags], metrics={}, dialogues={}), {}
    view = View(Coding(), role_field="role", reads_gaps=False)
    for split in filter(data.sources, SPLITS):
        sources = [SourceFiles(source, data.reading(), view) for source in data.sources(split)]
        dialogues = (dialogue for source in sources for dialogue in source.dialogues())
        path = _attached(run, folder, split)
        output.write(attacher.attach(dialogues), path, overwrite=True)
        tallies[split] = [*map(tallies_of, corpora.read(path))]
        result.dialogues[split] = len(tallies[split])
        figures = metrics_of(summed(tallies[split]))
        result.metrics |= {f"{split}/{name}": value for name, value in figures.items()}
    if "test" in tallies:
        tested = Fingerprints.of_dialogues(corpora.read(_attached(run, folder, "test")))
        result.tested = digest_of_contents([tested])
    if attacher.dev:  # its labels tuned the rules, so they count as used
        result.dialogues["dev"] = len(attacher.dev)
    return result, tallies.get("test", [])


def _attached(run: Run, folder: StudyFolder, split: str) -> Path:
    return folder.of(run) / f"{split}.jsonl"


def fit(run: Run, folder: StudyFolder) -> Outcome:
    """It is `maskestra fit`, which goes on from its checkpoint if it has one."""
    own = RunFolder(folder.of(run))
    if not own.last.exists():
        shutil.rmtree(own.path, ignore_errors=True)
    flags = [*run.flags, f"--out={own.path}", f"--ckpt_path={own.last}"]
    attached: dict[str, Any] = {}
    for earlier in run.needs:
        if earlier.step == "pretrain":
            flags.append(f"--model.init_from={RunFolder(folder.of(earlier)).model}")
        else:
            paths = {split: _attached(earlier, folder, split) for split in SPLITS}
            attached = {
                k: Source(str(x), encoding="utf-8", format="dialogues")
                for k, x in paths.items()
                if x.exists()
            }
    config = parse_flags(flags)
    finished = train(replace(config, data=replace(config.data, **attached)))

    tested = run.step == "fit" and own.test_tallies.exists()
    result = Result(
        flags=[*run.flags],
        metrics=finished.figures,
        dialogues=finished.metrics["labelled_dialogues"],
        tested=finished.metrics["test_digest"] if tested else "",
        epoch=finished.metrics["epoch"],
        converged=finished.metrics["converged"],
        curves=_curves(own.path),
        versions=finished.metrics["versions"],
    )
    return result, decode_tallies(own.test_tallies.read_bytes()) if tested else []


def _curves(path: Path) -> dict[str, Any]:
    """From the TensorBoard events, which hold a resumed run's earlier part too."""
    events = EventAccumulator(str(path), {"scalars": 0}).Reload()
    curves = {}
    for name in events.Tags()["scalars"]:
        if name.startswith("val/"):
            by_step = {event.step + 1: round(event.value, 5) for event in events.Scalars(name)}
            curves[name] = sorted(by_step.items())
    return curves
