"""The wall time of `maskestra fit`, from an empty cache, to the time inside its steps.

It is given one file, as a user would, and validates on the tenth that it holds out. A step is the
forward and backward pass, the optimiser and weight averaging. Making its batch counts as outside.
"""

import argparse

from measures import report
from stopwatch import WANG_PRETRAIN, WANG_TAG, timed_fit

from maskestra.corpora import locate

RUNS = {"tag": WANG_TAG, "pretrain": WANG_PRETRAIN}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs=2, default=[1, 5], help="of each run")
    rows = []
    for (name, flags), minutes in zip(RUNS.items(), parser.parse_args().minutes, strict=True):
        data = [f"--data.train={locate('ami:train')}", "--patience=null"]
        took = timed_fit(*flags, *data, f"--trainer.max_time=00:00:{minutes:02}:00", cold=True)
        figures = took["wall"], took["inside"], len(took["validations"]), took["mib"]
        rows.append([name, *(f"{x:,.0f}" for x in figures), f"{took['wall'] / took['inside']:.2f}"])
    report("On ami", ["config", "seconds", "in steps", "validations", "MiB", "ratio"], rows)


if __name__ == "__main__":
    main()
