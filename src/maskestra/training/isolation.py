"""Leave the caller's process as it was, whatever Lightning and training change in it."""

import logging
import os
import random
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

_LIGHTNING = ("pytorch_lightning", "lightning_fabric")
# Lightning's notes on choices that are made here on purpose, and on its own insides.
_EXPECTED = (
    "exists and is not empty|LeafSpec|when using `ckpt_path`|`IterableDataset` has `__len__`"
    "|instantiate_classes|JsonargparseDeprecation"
)


@contextmanager
def isolated() -> Iterator[None]:
    """Put the random generators, logging, warnings, signals and environment back afterwards."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        stack.enter_context(torch.random.fork_rng(devices=gpus))
        stack.callback(_set_environment, dict(os.environ))
        if torch.are_deterministic_algorithms_enabled():  # setting it takes seconds the first time
            warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
            stack.callback(torch.use_deterministic_algorithms, True, warn_only=warn_only)
        else:
            stack.callback(_allow_any_algorithm)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) is not None:
                    stack.callback(signal.signal, number, signal.getsignal(number))

        root = logging.getLogger()
        stack.callback(setattr, root, "handlers", list(root.handlers))
        for logger in (root, *map(logging.getLogger, ("maskestra", *_LIGHTNING))):
            stack.callback(logger.setLevel, logger.level)
        stack.enter_context(warnings.catch_warnings())
        _quiet_lightning()
        yield


def _set_environment(environment: dict[str, str]) -> None:
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update({k: x for k, x in environment.items() if os.environ.get(k) != x})


def _allow_any_algorithm() -> None:
    if torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(False)


def _quiet_lightning() -> None:
    from pytorch_lightning.utilities import disable_possible_user_warnings  # it sets its loggers

    for name in _LIGHTNING:
        logging.getLogger(name).setLevel(logging.WARNING)
    disable_possible_user_warnings()
    warnings.filterwarnings("ignore", f"(?s).*({_EXPECTED})")
