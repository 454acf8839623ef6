"""`maskestra fit`, `validate` and `test`. Their flags are LightningCLI's."""

import logging
from argparse import ArgumentParser
from time import monotonic

from maskestra import terminal

log = logging.getLogger(__name__)


def run(parser: ArgumentParser, args: list[str]) -> None:
    """Parse the flags, run the job, and print its figures."""
    began, command = monotonic(), parser.prog.split()[-1]

    # Importing Lightning takes seconds, which count towards `trainer.max_time`.
    from maskestra.kernels.hardware import keep_freed_memory
    from maskestra.training.evaluate import evaluate
    from maskestra.training.fit import fit
    from maskestra.training.parsing import parse_flags
    from maskestra.training.report import print_results

    keep_freed_memory()
    config = parse_flags(args, command)
    if command != "fit":
        results = evaluate(config, "val" if command == "validate" else "test")
        if results is not None:
            print_results(terminal.console(stderr=False), results)
        return

    finished = fit(config, began)
    if finished.metrics:
        finished.report()
        solved = "cross_validation" in finished.metrics
        which = "The model" if solved else f"The best model, of epoch {finished.metrics['epoch']},"
        log.info(f"{which} is in {finished.folder / 'model'}.")
