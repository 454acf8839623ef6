"""`fit`, `validate` and `test`: LightningCLI, with a run folder around it."""

import logging
import warnings
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.utilities import disable_possible_user_warnings, rank_zero_only

from maskestra import terminal
from maskestra.encoders import DEFAULT
from maskestra.errors import InputError
from maskestra.model.folder import load_model, set_weights, weights_of
from maskestra.training import trainer
from maskestra.training.averaging import Averaging
from maskestra.training.best import BestModel
from maskestra.training.checkpoint import check_same_data, open_checkpoint
from maskestra.training.datamodule import DialogueData
from maskestra.training.module import Maskestra
from maskestra.training.progress import print_data
from maskestra.training.run import RunFolder

log = logging.getLogger(__name__)


class Parser(LightningArgumentParser):
    def add_class_arguments(self, *args: Any, **kwargs: Any) -> list[str]:
        """Without sub-configs, or `--data.train=FILE` would load the user's data as YAML."""
        return super().add_class_arguments(*args, **kwargs | {"sub_configs": False})


class MaskestraCLI(LightningCLI):
    model: Maskestra
    datamodule: DialogueData

    def __init__(self, args: list[str]) -> None:
        _quiet_lightning()
        self.command = args[0]
        settings = {"exit_on_error": False}
        super().__init__(
            Maskestra,
            DialogueData,
            save_config_callback=None,
            trainer_defaults=trainer.DEFAULTS,
            seed_everything_default=0,
            parser_kwargs={"prog": "maskestra", **settings, self.command: settings},
            parser_class=Parser,
            # As a parser's default, its sizes would pass on to whatever encoder is named later.
            args=[self.command, f"--model.encoder={DEFAULT.__name__}", *args[1:]],
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        """Only the one in use, since building a parser takes a while."""
        return {self.command: super().subcommands()[self.command] | {"weights_only", "verbose"}}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--out", type=str | None, help="The run's folder. By default, runs/run-N.")
        add("--monitor", type=str, default="val/loss", help="The metric that picks the best model.")
        add("--patience", type=int | None, default=4, help="Validations without a better model.")
        add(
            "--grace_steps",
            type=int,
            default=0,
            help="Up to this step, the latest model counts as the best.",
        )
        add(
            "--averaging",
            type=float,
            default=0.2,
            help="The share of the steps so far that the weights are averaged over.",
        )
        add(
            "--checkpoint_minutes", type=float, default=5.0, help="Between checkpoints in an epoch."
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = parser.parse_args(args)
        self.settings = self.config[self.command]

    def _parse_ckpt_path(self) -> None:
        """Lightning would let a checkpoint override flags, and import the classes that it names."""

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:  # a setting that a class refuses
            raise InputError(str(error.__cause__ or error)) from None

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings, given = self.settings, self.config_init[self.command].trainer
        self.run = RunFolder.choose(settings.out, settings.ckpt_path)
        self.best = BestModel(self.run, settings.monitor, settings.patience, settings.grace_steps)
        # In this order, so that the best model is saved while the averaged weights are in place.
        self.averaging = Averaging(settings.averaging)
        callbacks, minutes = [self.best, self.averaging], settings.checkpoint_minutes
        kwargs |= trainer.for_run(given, self.run, callbacks, minutes, self.command == "fit")
        return super().instantiate_trainer(**kwargs, **trainer.for_machine(given))

    def fit(self, ckpt_path: str | None, **_: Any) -> None:
        """All that can be wrong with the input shows before a folder or a process is made."""
        module, data, first = self.model, self.datamodule, _is_first_process()
        if first:
            self.run.check_free(ckpt_path)
        if self.run.awaits(ckpt_path, named=self.settings.out is not None):
            log.info(f"{self.run.path} has no checkpoint yet, so it starts from the beginning.")
            ckpt_path = None
        trained_on = self._open_checkpoint(ckpt_path)
        module.prepare(data, "fit")
        if ckpt_path and trained_on:
            check_same_data(ckpt_path, trained_on, data.digests())
        self.best.check(module.network)
        if self.settings.trainer.val_check_interval is None:
            trainer.validate_within_long_epochs(self.trainer, data.epoch_steps(self.trainer))
        if first:
            print_data(data)
            size = sum(weight.numel() for weight in module.parameters())
            log.info(f"{size:,} weights, trained in {self.trainer.precision}.")
            settings = self.settings.clone()
            settings.ckpt_path = None  # so that the saved config repeats the run
            self.run.begin(self._parser("fit").dump(settings, skip_unset=False), ckpt_path)

        self.trainer.fit(module, datamodule=data, ckpt_path=ckpt_path, weights_only=True)
        self.trainer.strategy.barrier()
        results = [self.best.best]
        if "test" in data.mixes:
            self.averaging.average = []  # the best model is tested as it was saved
            best = weights_of(load_model(self.run.model)) if first else {}
            set_weights(module.network, self.trainer.strategy.broadcast(best))
            self.trainer.test(module, datamodule=data, verbose=False)
            results.append(module.results["test"])
        if first:
            self.run.add(results[-1])
            metrics = {name: x for result in results for name, x in result.metrics.items()}
            terminal.print_scores(terminal.console(stderr=True), metrics, results[-1].per_label)
            log.info(f"The best model, of epoch {self.best.epoch}, is in {self.run.model}.")

    def validate(self, ckpt_path: str | None, **_: Any) -> None:
        """Score a checkpoint, else the best model of the run in `--out`, else `init_from`."""
        module, data = self.model, self.datamodule
        if self._open_checkpoint(ckpt_path) is None:
            folder = self.run.model if self.settings.out else module.init_from
            if folder is None:
                raise InputError("Name a model with --out=RUN, --model.init_from or --ckpt_path.")
            module.adopt(load_model(Path(folder).expanduser()))
        module.prepare(data, self.command)
        evaluate = getattr(self.trainer, self.command)
        evaluate(module, datamodule=data, ckpt_path=ckpt_path, verbose=False, weights_only=True)
        if self.trainer.is_global_zero:
            (results,) = module.results.values()
            terminal.print_scores(
                terminal.console(stderr=False), results.metrics, results.per_label
            )

    test = validate

    def _open_checkpoint(self, path: str | None) -> dict[str, str] | None:
        if path is None:
            return None
        network, trained_on = open_checkpoint(Path(path))
        self.model.adopt(network)
        return trained_on


def _is_first_process() -> bool:
    """Known before the Trainer has started any other."""
    return rank_zero_only.rank == 0  # type: ignore[attr-defined]


def _quiet_lightning() -> None:
    """Its notes are about choices that are made here on purpose."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    if not _is_first_process():
        logging.getLogger("maskestra").setLevel(logging.ERROR)
    disable_possible_user_warnings()
    warnings.filterwarnings("ignore", ".*(exists and is not empty|LeafSpec|when using `ckpt_path`)")
    warnings.filterwarnings("ignore", "(?s).*(instantiate_classes|JsonargparseDeprecation)")
