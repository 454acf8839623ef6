"""The one way into training. The command line, the studies and Python all call `fit`."""

import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer, seed_everything

from maskestra.errors import InputError
from maskestra.files import replacing
from maskestra.formats import jsonl
from maskestra.identity.fingerprints import digest_of_contents
from maskestra.model.folder import load_model, save_model, set_weights, weights_of
from maskestra.model.network import Network
from maskestra.scoring.storage import encode_tallies
from maskestra.training.assembly import assemble
from maskestra.training.callbacks.averaging import Averaging
from maskestra.training.callbacks.best import BestModel, check_monitor
from maskestra.training.callbacks.deadline import Deadline
from maskestra.training.callbacks.divergence import Divergence
from maskestra.training.callbacks.progress import Curves, print_data
from maskestra.training.callbacks.saving import Checkpoints
from maskestra.training.checkpoint import Checkpoint, RunState
from maskestra.training.cluster import Cluster
from maskestra.training.config import SCHEMA, Config
from maskestra.training.datamodule import DialogueData
from maskestra.training.folder import RunFolder
from maskestra.training.isolation import isolated
from maskestra.training.module import Maskestra
from maskestra.training.resuming import fixed_settings, resume
from maskestra.training.run import Run
from maskestra.training.solving.items import items_of, sample_of
from maskestra.training.solving.start import start_from_solutions
from maskestra.training.solving.validation import CrossValidation
from maskestra.training.splits.subset import count_dialogues, count_labels, count_usable
from maskestra.training.totals import Results
from maskestra.training.trainer import make_trainer, validate_within_long_epochs
from maskestra.training.workers import modules_of, run_workers

log = logging.getLogger(__name__)

PACKAGES = ["maskestra", "torch", "pytorch-lightning", "tokenizers"]


def fit(config: Config, began: float | None = None) -> Run:
    """Train as the config says, and return the run.

    All that can be wrong with the input shows before anything is written or a process is started.

    Args:
        config: The job.
        began: The `monotonic` time from which `trainer.max_time` counts. By default, now.
    """
    began = monotonic() if began is None else began
    with isolated(), _lightning_errors():
        cluster = Cluster.find(config.trainer)
        first = cluster.rank == 0
        folder = RunFolder.choose(config.out, config.ckpt_path)
        with folder.claimed(config.ckpt_path, config.overwrite) if first else nullcontext():
            if not first:
                logging.getLogger("maskestra").setLevel(logging.ERROR)
            training = Training(config, folder, cluster, began)
            if first:
                training.begin()
            if training.cluster.started:
                training.run()
            else:
                training.hand_over()
        return Run(folder.path, folder.read_metrics() if first else {})


def fit_as_worker(config: Config, began: float) -> None:
    """Take part in a run whose folder another process has claimed and begun."""
    with isolated(), _lightning_errors():
        cluster, notes = Cluster.find(config.trainer), logging.getLogger("maskestra")
        level = notes.level
        notes.setLevel(logging.ERROR)  # that process has said all there is to say of the data
        training = Training(config, RunFolder.choose(config.out, None), cluster, began)
        if cluster.rank == 0:
            notes.setLevel(level)
        training.run()


@contextmanager
def _lightning_errors() -> Iterator[None]:
    try:
        yield
    except MisconfigurationException as error:
        raise InputError(str(error)) from None


class Training:
    """A run that is ready to start: its network, its data and its Trainer."""

    def __init__(self, config: Config, folder: RunFolder, cluster: Cluster, began: float) -> None:
        if folder.awaits(config.ckpt_path, named=config.out is not None):
            log.info(f"{folder.path} has no checkpoint yet, so it starts from the beginning.")
            config = replace(config, ckpt_path=None)
        seed_everything(config.seed_everything, verbose=False)
        if config.ckpt_path is None:
            network, split, inherited = assemble(config)
            self.state = RunState(split.digests(), fixed_settings(config, network), inherited)
        else:
            checkpoint = Checkpoint(Path(config.ckpt_path).expanduser())
            config, network, split, self.state = resume(config, checkpoint)
        check_monitor(config.monitor, network)

        self.config, self.folder, self.began = config, folder, began
        self.is_first, self.solved = cluster.rank == 0, split.solved
        self.cluster = cluster.single() if self.solved else cluster
        self.cross_validation: dict[str, dict[str, float]] = {}  # by head
        self.network, self.module = network, Maskestra(network, config)
        self.data = DialogueData(split, network, config.data, config.seed_everything)
        self.best = BestModel(folder, config, self._save)
        self.trainer = self._make_trainer()

    def _make_trainer(self) -> Trainer:
        config = self.config
        limit = config.trainer["max_time"]
        deadline = [] if limit is None else [Deadline(limit, self.began)]
        if self.solved:  # it only evaluates
            return make_trainer(config, self.cluster)
        # In this order, so that the best model is saved while the averaged weights are in place.
        before: list[Callback] = [self.best, Averaging(config.averaging, self.cluster.device)]
        before += [Curves(), *deadline]
        after: list[Callback] = [Divergence(self.folder)]
        if config.trainer["enable_checkpointing"] is not False:
            after.append(Checkpoints(self.folder, config.checkpoint_minutes, self.state))

        trainer = make_trainer(config, self.cluster, self.folder, before, after)
        if config.trainer["val_check_interval"] is None:
            validate_within_long_epochs(trainer, self.data.epoch_steps(self.cluster.ranks))
        return trainer

    def begin(self) -> None:
        """Show what will be trained, and write the run's config."""
        if not self.cluster.started:
            self._modules()  # it refuses what other processes could not import
        if self.config.trainer["enable_progress_bar"] is not False:
            print_data(self.data)
        if self.solved:
            log.info(
                f"{count_labels(self.data.split.chosen['train']):,} labels are few enough to solve "
                "in one step, with no epochs or learning rate. --solve_up_to sets the limit."
            )
        else:
            size = sum(x.numel() for x in self.network.parameters() if x.requires_grad)
            log.info(f"{size:,} weights, trained in {self.trainer.precision}.")
        config = _as_it_runs(self.config, self.network, self.folder)
        self.folder.begin(config.to_yaml(), self.config.ckpt_path)

    def _modules(self) -> list[str]:
        heads = self.config.model.heads or {}
        return modules_of([self.network.encoder, *self.network.heads.values(), *heads.values()])

    def hand_over(self) -> None:
        """Let a new process for each device do the training."""
        flags = [f"--config={self.folder.config}"]
        if self.config.ckpt_path is not None:
            flags.append(f"--ckpt_path={self.config.ckpt_path}")
        modules = self._modules()
        del self.trainer, self.module, self.network, self.data  # the workers need the memory
        run_workers(self.cluster, flags, modules, monotonic() - self.began)

    def run(self) -> None:
        """Train in this process, and test the best model."""
        if self.solved and not self.is_first:
            return
        validated = self._solve() if self.solved else self._train()
        tested = self._test() if "test" in self.data.mixes else Results()
        if not self.trainer.is_global_zero:
            return

        if tested.by_dialogue:
            with replacing(self.folder.test_tallies) as draft:
                draft.write_bytes(encode_tallies(tested.by_dialogue))
        self._write_metrics(self.best.epoch, {"val": validated, "test": tested})
        for side, results in {"validation": validated, "test": tested}.items():
            if results.share < 1:
                log.warning(
                    f"trainer.max_time ran out, so the {side} figures are of {results.share:.0%} "
                    "of their data. maskestra validate and maskestra test score all of it."
                )

    def _precision(self) -> torch.autocast:
        """Within this, the network computes as it does in a training step."""
        bf16 = self.trainer.precision.startswith("bf16")
        return torch.autocast(self.cluster.device, torch.bfloat16, enabled=bf16)

    def _prepare_encoder(self) -> None:
        network = self.network.to(self.trainer.strategy.root_device)
        with self._precision():
            network.encoder.begin_training(sample_of(network, self.data.split.used["train"]))

    def _train(self) -> Results:
        """Train by gradient. Returns the validation results of the best model."""
        self._prepare_encoder()
        if self.config.ckpt_path is None:
            with self._precision():
                start_from_solutions(self.network, self.data)
        checkpoint = self.config.ckpt_path and Path(self.config.ckpt_path).expanduser()
        self.trainer.fit(self.module, self.data, ckpt_path=checkpoint, weights_only=True)
        self.trainer.strategy.barrier()
        return self.best.best

    def _solve(self) -> Results:
        """Solve and save the heads. Returns the results on the folds, or on the validation data."""
        network, config, train = self.network.eval(), self.config, self.data.split.used["train"]
        self._prepare_encoder()
        with self._precision():
            corpora = self.data.mixes["train"].corpora
            items = {name: items_of(network, name, corpora) for name in network.heads}
        grouped = config.data.group_by is not None
        folds = CrossValidation(network, train, grouped, config.seed_everything)
        for name, own in items.items():
            assert own is not None  # a head without targets has been refused
            folds.solve(name, own)
        dialogues, results = folds.close(self.state.inherited)
        self.cross_validation = folds.about

        with replacing(self.folder.out_of_fold) as draft, draft.open("wb") as file:
            jsonl.write(dialogues, file)
        if "val" in self.data.mixes:
            self.trainer.validate(self.module, self.data, verbose=False)
            results = self.module.results["val"]
        self._save(0, results)
        return results

    def _test(self) -> Results:
        """The best model is tested as it was saved."""
        first = self.trainer.is_global_zero
        best = weights_of(load_model(self.folder.model)) if first else {}
        set_weights(self.network, self.trainer.strategy.broadcast(best))
        self.trainer.test(self.module, self.data, verbose=False)
        return self.module.results["test"]

    def _save(self, epoch: int, results: Results) -> None:
        save_model(self.network, self.folder.model)
        self._write_metrics(epoch, {"val": results})

    def _write_metrics(self, epoch: int, results: dict[str, Results]) -> None:
        split = self.data.split
        record: dict[str, Any] = {k: x for own in results.values() for k, x in own.metrics.items()}
        record |= {
            "epoch": epoch,
            "converged": self.solved or self.best.out_of_patience,
            "seed": self.config.seed_everything,
            "versions": {"python": platform.python_version()} | {x: version(x) for x in PACKAGES},
            "data_digest": self.state.digests[""],
            "test_digest": digest_of_contents(x.prints for x in split.used.get("test", [])),
            "dialogues": {side: count_dialogues(own) for side, own in split.chosen.items()},
            "labelled_dialogues": {side: count_usable(own) for side, own in split.used.items()},
            "left_out": split.left_out,
            "share_scored": {side: own.share for side, own in results.items() if own.metrics},
            "per_label": {k: x for own in results.values() for k, x in own.per_label.items()},
            "tags": {k: x for own in results.values() for k, x in own.tags.items()},
        }
        if self.solved:
            record["cross_validation"] = self.cross_validation
        self.folder.write_metrics(record)


def _as_it_runs(config: Config, network: Network, folder: RunFolder) -> Config:
    """The config with what the run took from a saved model, so that it repeats the run.

    With `model.init_from` set to null, it gives the same network from scratch.
    """
    heads = dict(config.model.heads or {})
    for name, built in network.heads.items():
        left_open = name in heads and heads[name].use_references is None
        heads[name] = built.unbuilt()
        if left_open:
            heads[name].use_references = None
    model = replace(config.model, encoder=network.encoder, heads=heads)
    data = replace(config.data, **{name: getattr(network.recipe.schema, name) for name in SCHEMA})
    out = str(folder.path)
    return replace(config, model=model, data=data, out=out, ckpt_path=None, overwrite=False)
