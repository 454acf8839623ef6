"""The DataModule: from a split to batches."""

import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from math import ceil
from typing import Any, Self

from pytorch_lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset, IterableDataset, Sampler

from maskestra.data.batch import Batch
from maskestra.data.corpus import Corpus
from maskestra.data.mix import Mix, Order, in_batches
from maskestra.dialogue import Dialogue
from maskestra.model.network import Network
from maskestra.model.notes import Notes
from maskestra.training.config import DataConfig
from maskestra.training.splits.split import Split
from maskestra.training.splits.subset import Subset

# Little data gets smaller batches, and is read several times an epoch, so that an epoch and the
# patience counted in epochs mean something at any size.
STEPS_WANTED, SMALLEST_STEP, FEWEST_STEPS = 64, 512, 16
VALIDATION_SEED = (0,)
MASKED_BATCHES = 3  # are scored at once: writing a few hidden utterances takes as long as many


@dataclass(frozen=True)
class WholeDialogues:
    """A batch for the heads that are evaluated by predicting and then scoring."""

    number: int  # its place among the batches of all ranks
    dialogues: list[Dialogue]
    heads: tuple[str, ...]
    dialogues_before: int = 0  # in the earlier batches of all ranks

    def to(self, *_: Any, **__: Any) -> Self:
        """It holds no tensors, so Lightning need not look through it for any."""
        return self


class DialogueData(LightningDataModule):
    """Tokenises a split for a network, and serves its batches."""

    def __init__(self, split: Split, network: Network, config: DataConfig, seed: int) -> None:
        super().__init__()
        self.split, self.config, self.seed = split, config, seed
        self.done: dict[int, int] = {}  # by epoch: the steps that a resumed run has behind it
        self.recipe = network.recipe
        self.scored = [name for name, head in network.heads.items() if head.scored_as]
        # A plugin that predicts is tallied without the other heads' masks, as `predict` runs it.
        own_tally = [name for name in network.predicting if name not in self.scored]
        masking = [name for name in network.heads if name not in network.predicting]
        self.tallied = [group for group in (own_tally, masking) if group]
        self.mixes = {side: self._mix(side, subsets) for side, subsets in split.used.items()}

    def _mix(self, side: str, subsets: Sequence[Subset]) -> Mix:
        corpora = []
        for subset in subsets:
            selection = subset.selection(list(self.recipe.tasks))
            corpus = Corpus(selection, subset.files.words(self.recipe), self.recipe, labelled=True)
            notes = Notes(self.recipe)
            notes.add(corpus, subset.dialogues)
            notes.report(subset.name, None if side == "train" else "--data.roles")
            corpora.append(corpus)
        if side != "train":
            return Mix(corpora, [1] * len(corpora))

        weights = [subset.files.source.weight for subset in subsets]
        fewest_tokens = FEWEST_STEPS * min(SMALLEST_STEP, self.config.batch_tokens)
        passes = min(ceil(fewest_tokens / Mix(corpora, weights).tokens), FEWEST_STEPS)
        return Mix(corpora, [passes * weight for weight in weights])

    def _step_tokens(self, ranks: int) -> int:
        wanted = max(int(self.mixes["train"].tokens) // STEPS_WANTED, SMALLEST_STEP)
        return min(self.config.batch_tokens * ranks, wanted)

    def epoch_steps(self, ranks: int) -> int:
        """The number of batches in an epoch."""
        return self.mixes["train"].steps(self._step_tokens(ranks))

    @property
    def _running(self) -> Trainer:
        assert self.trainer is not None
        return self.trainer

    def train_dataloader(self) -> DataLoader[Batch]:
        trainer, mix = self._running, self.mixes["train"]
        tokens = self._step_tokens(trainer.world_size)

        def orders() -> list[Order]:
            epoch = trainer.current_epoch
            seed = (self.seed, epoch, 1)
            everything = mix.orders(tokens, seed, True, trainer.global_rank, trainer.world_size)
            return everything[self.done.get(epoch, 0) :]

        return self._loader(mix, list(self.recipe.tasks), _Epoch(orders, mix.steps(tokens)))

    def val_dataloader(self) -> list[DataLoader[Any]]:
        return self.scoring_loaders("val")

    def test_dataloader(self) -> list[DataLoader[Any]]:
        return self.scoring_loaders("test")

    def scoring_loaders(self, side: str) -> list[DataLoader[Any]]:
        """One of whole dialogues, and one for each group of heads that keep their own tally."""
        mix, rank, ranks = self.mixes[side], self._running.global_rank, self._running.world_size
        loaders: list[DataLoader[Any]] = []
        whole = _Dialogues(
            self.split.used[side], mix, self.scored, self.config.batch_tokens, rank, ranks
        )
        if whole.plan:
            loaders.append(DataLoader(whole, batch_size=None, collate_fn=_as_it_is))
        for heads in self.tallied:
            tokens = self.config.batch_tokens * ranks
            if not any(self.recipe.tasks[name].supervised for name in heads):
                tokens *= MASKED_BATCHES
            orders = mix.orders(tokens, VALIDATION_SEED, False, rank, ranks)
            loaders.append(self._loader(mix, heads, _Epoch(orders.copy, len(orders))))
        return loaders

    def _loader(self, mix: Mix, heads: Sequence[str], epoch: Sampler[Order]) -> DataLoader[Batch]:
        return DataLoader(
            _Batches(mix, heads),
            sampler=epoch,
            batch_size=None,
            collate_fn=_as_it_is,
            num_workers=self.config.workers,
            persistent_workers=self.config.workers > 0,
            worker_init_fn=_leave_ctrl_c_to_the_trainer,
        )


class _Batches(Dataset[Batch]):
    def __init__(self, mix: Mix, heads: Sequence[str]) -> None:
        self.mix, self.heads = mix, heads

    def __getitem__(self, order: Order) -> Batch:
        return self.mix.batch(order, self.heads)


class _Epoch(Sampler[Order]):
    """Keeps its full length when a resumed epoch has fewer steps left."""

    def __init__(self, orders: Callable[[], list[Order]], steps: int) -> None:
        self.orders, self.steps = orders, steps

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Order]:
        yield from self.orders()


class _Dialogues(IterableDataset[WholeDialogues]):
    """The dialogues that have gold values, read from their files a batch at a time."""

    def __init__(
        self,
        subsets: Sequence[Subset],
        mix: Mix,
        heads: Sequence[str],
        batch_tokens: int,
        rank: int,
        ranks: int,
    ) -> None:
        self.rank, self.ranks = rank, ranks
        # For each subset: its heads, the dialogues that they want, and the size of each batch.
        self.plan: list[tuple[Subset, tuple[str, ...], Any, list[int]]] = []
        for subset, corpus in zip(subsets, mix.corpora, strict=True):
            on = subset.selection(heads).heads
            if not on:
                continue
            wanted = sum(subset.feeding[head] for head in on) > 0
            bounds = corpus.words.offsets[subset.metadata.offsets]
            tokens = (bounds[1:] - bounds[:-1])[wanted]
            batches = in_batches(tokens, batch_tokens)
            self.plan.append((subset, on, wanted, [len(batch) for batch in batches]))

    def __len__(self) -> int:
        return ceil(sum(len(sizes) for *_, sizes in self.plan) / self.ranks)

    def __iter__(self) -> Iterator[WholeDialogues]:
        number = dialogues_before = 0
        for subset, heads, wanted, sizes in self.plan:
            dialogues = compress(subset.files.dialogues(), wanted)
            for size in sizes:
                batch = list(islice(dialogues, size))
                if number % self.ranks == self.rank:
                    yield WholeDialogues(number, batch, heads, dialogues_before)
                number += 1
                dialogues_before += size
        if 0 < number % self.ranks <= self.rank:  # every rank must take as many steps
            yield WholeDialogues(number, [], ())


def _leave_ctrl_c_to_the_trainer(_: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _as_it_is(batch: Any) -> Any:
    return batch
