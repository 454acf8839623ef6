"""The DataModule: from the config's sources to batches."""

import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset, Sampler

from maskestra.corpora import corpus_of, locate
from maskestra.corpora.catalogue import CATALOGUE
from maskestra.data.batch import Batch
from maskestra.data.corpus import Corpus
from maskestra.data.mix import Mix, Order
from maskestra.data.recipe import Recipe
from maskestra.data.schema import REFERENCES
from maskestra.data.task import Task
from maskestra.errors import InputError, listed
from maskestra.files import digest
from maskestra.formats.references import Reference, read_references
from maskestra.formats.roles import roles_in
from maskestra.formats.settings import Columns, Reading, Unit
from maskestra.model.notes import Notes
from maskestra.training.sources import Opened, Sources
from maskestra.training.survey import Part, fed_heads, hold_out, hold_out_test, subset

# Little data gets smaller batches, and is read several times an epoch, so that an epoch and the
# patience counted in epochs mean something at any size.
STEPS_WANTED, SMALLEST_STEP, FEWEST_STEPS = 64, 512, 16
VALIDATION_SEED = (0,)
MASKED_BATCHES = 3  # are scored at once: writing a few hidden utterances takes as long as many


def run_seed() -> int:
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


class DialogueData(LightningDataModule):
    def __init__(
        self,
        train: Sources = None,
        val: Sources = None,
        test: Sources = None,
        references: str | None = None,
        role_field: str | None = None,
        holdout: float = 0.1,
        test_holdout: float = 0.0,
        group_by: str | None = None,
        fraction: float = 1.0,
        batch_tokens: int = 4096,
        window: int | None = None,
        utterance_tokens: int | None = None,
        most_windows: int | None = None,
        workers: int = 0,
        columns: Columns = Columns(),  # noqa: B008 (it is frozen)
        missing: Sequence[str] = Reading.missing,
        encoding: str = Reading.encoding,
        roles: str | None = None,
        unit: Unit | None = None,
        drop_event_only: bool = False,
    ) -> None:
        """The dialogues of a run.

        Args:
            train: A file, a folder, a catalogue split, or a list of those.
            val: The same. Without it, dialogues are held out from train.
            test: The same. With it, fit ends by testing its best model.
            references: The file of reference texts. A catalogue corpus brings its own.
            role_field: The utterance's key that holds its role. By default init_from's, or role.
            holdout: The share of dialogues that is held out when there is no val.
            test_holdout: The share that is held out when there is no test. By default, none.
            group_by: A field whose dialogues are held out together. By default, the id.
            fraction: The share of the training dialogues to use, drawn by the seed.
            batch_tokens: The tokens in a batch on one device. Little data gets smaller batches.
            window: The most utterances that are read at once. By default init_from's, or 64.
            utterance_tokens: Where an utterance is cut. By default init_from's, or 256.
            most_windows: How many a head of whole dialogues reads. By default init_from's, or 16.
            workers: The processes that make batches. At 0, the training process does.
            columns: A table's columns, where their names are not the usual ones.
            missing: The cells of a table that mean "unlabelled", besides the empty one.
            encoding: The files' text encoding.
            roles: A file with each speaker's role.
            unit: Cut the dialogues anew, into sentences or turns.
            drop_event_only: Whether to leave out dialogues in which nobody speaks.
        """
        super().__init__()
        sizes = {
            "window": window,
            "utterance_tokens": utterance_tokens,
            "most_windows": most_windows,
        }
        for name, size in {**sizes, "batch_tokens": batch_tokens}.items():
            if size is not None and size < 1:
                raise InputError(f"data.{name} must be at least 1, not {size}.")
        if not 0 < holdout < 1 or not 0 < fraction <= 1:
            raise InputError("data.holdout and data.fraction are shares: above 0, and up to 1.")
        if not 0 <= test_holdout < 1 - holdout:
            raise InputError("data.test_holdout is a share: from 0, and under 1 - data.holdout.")
        self.test_holdout = test_holdout
        self.sources = {"train": train, "val": val, "test": test}
        self.reading = Reading(
            columns, tuple(missing), encoding, drop_event_only, unit, roles_in(roles, encoding)
        )
        self.references, self.holdout, self.group_by = references, holdout, group_by
        self.fraction, self.batch_tokens, self.workers = fraction, batch_tokens, workers
        given = {**sizes, "role_field": role_field}
        self.schema_settings: dict[str, Any] = {k: v for k, v in given.items() if v is not None}
        self.parts: dict[str, list[Part]] = {}
        self.mixes: dict[str, Mix] = {}
        self.done: dict[int, int] = {}  # by epoch: the steps that a resumed run has behind it

    def check_named(self, split: str) -> None:
        if not self.sources[split]:
            raise InputError(f"There is no data. Name a file or a folder with --data.{split}.")

    def survey(self, tasks: Mapping[str, Task], role_field: str, splits: Sequence[str]) -> None:
        """Read all but the words of these splits."""
        shares = {"val": self.holdout, "test": self.test_holdout}
        held_out = {split for split in shares if shares[split] and not self.sources[split]}
        if not (splits[0] in held_out and self.sources["train"]):
            self.check_named(splits[0])
        fields = sorted({REFERENCES, *(f for task in tasks.values() for f in task.fields)}, key=str)

        def parts(split: str) -> Iterator[Part]:
            for opened in Opened.all(self.sources[split], self.reading):
                group_by = self.group_by if split == "train" else None
                metadata = opened.metadata(role_field, fields, group_by)
                yield Part(opened, metadata, np.ones(len(metadata.sizes), bool), tasks)

        self.parts = {split: list(parts(split)) for split in splits if self.sources[split]}
        if held_out.intersection(splits):
            train = self.parts.get("train") or list(parts("train"))
            fed_heads(train)  # a missing field is the likelier mistake
            if "test" in held_out:
                train, self.parts["test"] = hold_out_test(train, self.test_holdout)
            if "val" in held_out:
                train, self.parts["val"] = hold_out(train, self.holdout)
            self.parts["train"] = train
        if "train" in splits:
            self.parts["train"] = [
                subset(p, self.fraction, run_seed()) for p in self.parts["train"]
            ]
        self.parts = {split: self.parts[split] for split in splits if split in self.parts}

    def check_head_names(self, known: Sequence[str]) -> None:
        for part in (part for parts in self.parts.values() for part in parts):
            if unknown := set(part.opened.source.heads or ()) - set(known):
                raise InputError(
                    f"{part.name}: its heads name {listed(unknown)}, but the model's heads are "
                    f"{listed(known)}."
                )

    def reference_texts(self) -> list[Reference]:
        if self.references is not None:
            return read_references(locate(self.references), self.reading.encoding)
        corpora = {corpus_of(part.opened.source.path) for part in self.parts["train"]}
        own = sorted({cited for name in corpora if name and (cited := CATALOGUE[name].cites)})
        return [text for name in own for text in read_references(locate(f"{name}:references"))]

    def serve(self, recipe: Recipe) -> None:
        """Tokenise what was surveyed, and cut it into examples."""
        for split, parts in self.parts.items():
            corpora = []
            for part in parts:
                selection = part.selection(list(recipe.tasks))
                corpora.append(Corpus(selection, part.opened.words(recipe), recipe, labelled=True))
                notes = Notes(recipe)
                notes.add(corpora[-1], part.dialogues)
                notes.report(part.name, None if split == "train" else "--data.roles")
            if not any(map(len, corpora)):
                needs = listed(task.needs for task in recipe.tasks.values())
                advice = " Raise data.test_holdout." * (split == "test" and parts[0].held_out)
                raise InputError(f"data.{split} has nothing that the heads need ({needs}).{advice}")
            weights = [part.opened.source.weight if split == "train" else 1 for part in parts]
            self.mixes[split] = Mix(corpora, weights)
        if train := self.mixes.get("train"):
            fewest_tokens = FEWEST_STEPS * min(SMALLEST_STEP, self.batch_tokens)
            passes = min(ceil(fewest_tokens / train.tokens), FEWEST_STEPS)
            self.mixes["train"] = Mix(train.corpora, [passes * w for w in train.weights])

    def digest(self) -> str:
        """Of what is trained and validated on."""
        return digest([p.fingerprint() for s in ("train", "val") for p in self.parts.get(s, [])])

    def digests(self) -> dict[str, str]:
        parts = (part for split in ("train", "val") for part in self.parts.get(split, []))
        return {"": self.digest()} | {p.opened.source.path: p.opened.digest for p in parts}

    def _step_tokens(self, ranks: int) -> int:
        wanted = max(int(self.mixes["train"].tokens) // STEPS_WANTED, SMALLEST_STEP)
        return min(self.batch_tokens * ranks, wanted)

    def epoch_steps(self, trainer: Trainer) -> int:
        return self.mixes["train"].steps(self._step_tokens(trainer.world_size))

    def loader(self, split: str, heads: Sequence[str], trainer: Trainer) -> DataLoader[Batch]:
        mix, rank, ranks = self.mixes[split], trainer.global_rank, trainer.world_size
        tokens = self.batch_tokens * ranks
        if training := split == "train":
            tokens = self._step_tokens(ranks)
        elif not any(mix.recipe.tasks[name].supervised for name in heads):
            tokens *= MASKED_BATCHES

        def orders() -> list[Order]:
            seed = (run_seed(), trainer.current_epoch, 1) if training else VALIDATION_SEED
            done = self.done.get(trainer.current_epoch, 0) * training
            return mix.orders(tokens, seed, training, rank, ranks)[done:]

        return DataLoader(
            _Batches(mix, heads),
            sampler=_Epoch(orders, mix.steps(tokens)),
            batch_size=None,
            collate_fn=_as_it_is,
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
            worker_init_fn=_leave_ctrl_c_to_the_trainer,
        )

    def _loaders(self, split: str) -> list[DataLoader[Batch]]:
        assert self.trainer is not None
        passes = self.trainer.lightning_module.passes(split)  # type: ignore[operator]
        return [self.loader(split, heads, self.trainer) for heads in passes]

    def train_dataloader(self) -> DataLoader[Batch]:
        return self._loaders("train")[0]

    def val_dataloader(self) -> list[DataLoader[Batch]]:
        return self._loaders("val")

    def test_dataloader(self) -> list[DataLoader[Batch]]:
        return self._loaders("test")


class _Batches(Dataset[Batch]):
    def __init__(self, mix: Mix, heads: Sequence[str]) -> None:
        self.mix, self.heads = mix, heads

    def __getitem__(self, order: Order) -> Batch:
        return self.mix.batch(order, self.heads)


class _Epoch(Sampler[Order]):
    def __init__(self, orders: Callable[[], list[Order]], steps: int) -> None:
        self.orders, self.steps = orders, steps

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Order]:
        yield from self.orders()


def _leave_ctrl_c_to_the_trainer(_: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _as_it_is(batch: Any) -> Any:
    return batch
