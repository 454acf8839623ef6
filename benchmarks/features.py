"""Time each feature beside its peer, on a small and a large input.

The networks are untrained, which changes no timing but that of beam search: its texts are always
of the most tokens.
"""

import argparse
from functools import partial

import numpy as np
import torch
from measures import report
from network_jobs import chains, linking, summarising, tagging, training, transformer_tagging
from race import Race, run
from rule_jobs import voting

from maskestra.kernels.hardware import has_bf16


def close(tolerance):
    return partial(np.allclose, rtol=tolerance, atol=tolerance)


def mostly_equal(ours, theirs):
    """Rounding can turn a near tie in an untrained decoder."""
    return np.mean(np.array(ours) == np.array(theirs)) > 0.9


def both(job):
    """Of a job that is told whether it is ours."""
    return partial(job, True), [partial(job, False)]


FORMS = ("packed", "padded")  # the first computes what ours does
RACES = {
    **{
        name: Race(
            f"Two training steps of {name}, by tokens a step",
            [1024, 4096],
            partial(training, name, "ours"),
            [partial(training, name, form) for form in FORMS],
            close(1e-4),
            usual=partial(training, name, "padded"),
        )
        for name in ("HBLSTMCRF", "CRFASN", "DAHS2S", "BiLSTM")
    },
    **{
        f"tag-{precision}": Race(
            f"Tagging with RoleAware in {precision}, by utterances in all rounds",
            [3000, most],
            partial(tagging, "ours", precision),
            [partial(tagging, "packed", "fp32")],
            close(0.02),
            usual=partial(tagging, "padded", "fp32"),
        )
        for precision, most in [("fp32", 100_000), ("auto", 30_000)]
    },
    "pipeline": Race(
        "Tagging with Transformer, to a pipeline", [1500, 15_000], *both(transformer_tagging)
    ),
    "beams": Race(
        "Beam search, to a dialogue at a time", [16, 128], *both(summarising), mostly_equal
    ),
    "crf": Race("CRF, to pytorch-crf, by chains", [8, 64], *both(chains), close(1e-4)),
    "rules": Race("Rules, to Snorkel's applier, by units", [1000, 100_000], *both(voting)),
    "links": Race(
        "Link scoring, to each pair apart, by tokens", [1024, 8192], *both(linking), close(1e-4)
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", default=list(RACES), help=", ".join(RACES))
    parser.add_argument("--sizes", type=int, nargs="+", help="in place of each race's own")
    options = parser.parse_args()
    races = [RACES[name] for name in options.races]
    report(
        f"{torch.get_num_threads()} threads, bf16 {'on' if has_bf16('cpu') else 'off'}",
        ["work", "size", "our seconds", "to usual", "to fastest peer", "MiB: ours, that peer"],
        [[r.work, f"{n:,}", *run(r, n)] for r in races for n in options.sizes or r.sizes],
    )


if __name__ == "__main__":
    main()
