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

    keep_freed_memory()
    config = parse_flags(args, command)
    if command != "fit":
        results = evaluate(config, "val" if command == "validate" else "test")
        if results is not None:
            out = terminal.console(stderr=False)
            terminal.print_scores(out, results.metrics, results.per_label)
        return

    finished = fit(config, began)
    if finished.metrics:
        tables = finished.metrics["per_label"]
        tested = {name: table for name, table in tables.items() if name.startswith("test/")}
        terminal.print_scores(terminal.console(stderr=True), finished.figures, tested or tables)
        epoch = finished.metrics["epoch"]
        log.info(f"The best model, of epoch {epoch}, is in {finished.folder / 'model'}.")
