"""One of the processes that `workers.run_workers` starts."""

import logging
import os
import sys
import threading
from importlib import import_module
from pathlib import Path
from time import monotonic

from maskestra.errors import InputError


def main() -> None:
    """Take part in the run. A user's mistake goes into a file, for the first process to raise."""
    error_file, spent, modules, *flags = sys.argv[1:]
    began = monotonic() - float(spent)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("maskestra").setLevel(logging.INFO)
    for module in modules.split(","):
        import_module(module)

    from maskestra.kernels.hardware import keep_freed_memory  # torch, whose import counts as time
    from maskestra.training.fit import fit_as_worker
    from maskestra.training.parsing import parse_flags

    keep_freed_memory()
    try:
        fit_as_worker(parse_flags(flags), began)
    except (InputError, OSError) as error:
        Path(error_file).write_text(str(error), "utf-8")
        sys.exit(1)


def _end_with_parent() -> None:
    """Standard input closes when the parent ends, even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
