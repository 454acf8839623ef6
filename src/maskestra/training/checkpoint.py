"""What a checkpoint holds of Maskestra's: plain values, so that opening one runs no code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import msgspec
import torch
from torch import Tensor

from maskestra.errors import InputError
from maskestra.formats.references import Reference
from maskestra.identity.record import Record
from maskestra.model.folder import opening
from maskestra.model.network import Network, check_format
from maskestra.training import format1

KEY = "maskestra"


@dataclass(frozen=True)
class RunState:
    """What a resumed run must have in common with the run that was stopped."""

    digests: Mapping[str, str]  # of its data; see `Split.digests`
    settings: Mapping[str, Any]  # by flag: those beyond the network that cannot change
    inherited: Record  # what the model had seen before the run
    split_by_id: bool = False  # whether it began in format 1, and keeps that format's split


def describe(network: Network, state: RunState) -> dict[str, Any]:
    """The entry that goes under `KEY`."""
    return {
        "network": network.describe(),
        "tokenizer": network.recipe.tokenizer.json,
        "references": msgspec.to_builtins(list(network.recipe.references)),
        "record": None if network.record is None else _packed(network.record),
        "data": dict(state.digests),
        "settings": dict(state.settings),
        "inherited": _packed(state.inherited),
        "split_by_id": state.split_by_id,
    }


def _packed(record: Record) -> Tensor:
    return torch.frombuffer(bytearray(record.to_bytes()), dtype=torch.uint8)


def _unpacked(tensor: Tensor) -> Record:
    return Record.from_bytes(tensor.numpy().tobytes())


class Checkpoint:
    """A checkpoint file of any format. Its tensors are read only when they are needed."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"--ckpt_path: {path} is not a file. A run has checkpoints/last.ckpt.")
        self.path = path
        with opening(path):
            self._saved = torch.load(path, "cpu", weights_only=True, mmap=True)
            self.description: dict[str, Any] = self._saved[KEY]["network"]
            check_format(self.description)

    @property
    def is_format1(self) -> bool:
        """Whether it was saved in format 1."""
        return bool(self.description["format"] == 1)

    def network(self) -> Network:
        """Its network, with the averaged weights that validation would use."""
        with opening(self.path):
            with ZipFile(self.path) as archive:
                if archive.testzip() is not None:
                    raise InputError("it is damaged")
            own = self._saved[KEY]
            references = msgspec.convert(own["references"], list[Reference])
            network = Network.from_description(self.description, own["tokenizer"], references)
            if own.get("record") is not None:
                network.record = _unpacked(own["record"])
            if self.is_format1:
                format1.migrate(self._saved, network)
            weights = self._saved["state_dict"].items()
            network.load_state_dict({name.removeprefix("network."): x for name, x in weights})
        return network

    def state(self, unknown: Record) -> RunState:
        """The state of its run. `unknown` stands for the past of a run that recorded none."""
        own = self._saved[KEY]
        with opening(self.path):
            if self.is_format1:
                return RunState(own["data"], format1.settings_in(self._saved), unknown, True)
            inherited = _unpacked(own["inherited"])
            return RunState(own["data"], own["settings"], inherited, own["split_by_id"])
