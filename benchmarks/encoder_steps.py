"""Time training steps of every encoder in fp32, the precision of a CPU without bf16.

An encoder that has fallen onto one of oneDNN's reference kernels is a hundred times slower.
"""

import argparse
from time import perf_counter

import torch
from measures import report
from network_jobs import built

from maskestra.encoders import Encoder
from maskestra.heads import TagHead
from maskestra.kernels.hardware import keep_freed_memory


def tokens_per_second(encoder: Encoder, batch_tokens: int, steps: int) -> float:
    """Of the forward and backward pass. The batches are run twice, and only the second run is
    timed, since the first compiles a kernel for each shape."""
    network, mix = built("ami:val", encoder, TagHead(field="act"))
    orders = mix.orders(batch_tokens, (0,), True, 0, 1)
    batches = [mix.batch(order, ["it"]) for order in orders[:steps]]
    for _ in range(2):
        began = perf_counter()
        for batch in batches:
            network.train()(batch)["it"].total.backward()
        seconds = perf_counter() - began
    return sum(len(batch.inputs.tokens) for batch in batches) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=list(Encoder.registry))
    parser.add_argument("--batch-tokens", type=int, default=4096)
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    keep_freed_memory()
    rows = []
    for name in options.encoders:
        speed = tokens_per_second(Encoder.registry[name](), options.batch_tokens, options.steps)
        rows.append([name, f"{speed:,.0f}"])
    title = f"Tagging ami in fp32, {torch.get_num_threads()} threads"
    report(title, ["encoder", "training tokens/s"], rows)


if __name__ == "__main__":
    main()
