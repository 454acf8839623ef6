"""Time pretraining steps beside the same network written the usual way.

A step is the forward and backward pass, clipping and fused AdamW, on the pretrain config's batches.
Each contender has a process of its own and gets the same masked batches, none of them twice. They
take turns, so that a change in the machine's load falls on all of them.
"""

import argparse
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from statistics import median
from time import perf_counter
from timeit import repeat

import torch
import yaml
from measures import peak_mib, process, report, spread, times_faster
from prepared import network_and_batches
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode
from usual import Padded, Usual, token_by_token

from maskestra import configs
from maskestra.data.batch import Batch
from maskestra.encoders import RoleAware
from maskestra.heads import ReferenceHead, RoleHead, SentenceHead, WordHead
from maskestra.kernels.hardware import has_bf16, keep_freed_memory
from maskestra.kernels.products import linear
from maskestra.training.module import adamw


@dataclass(frozen=True)
class Contender:
    form: str  # padded, packed or ours
    bf16: bool
    keeps_memory: bool  # whether it has the allocator setting that `fit` makes

    def __str__(self) -> str:
        name = self.form if self.form == "ours" else f"usual, {self.form}"
        allocator = ", our allocator setting" * (self.keeps_memory and self.form != "ours")
        return f"{name}, {'bf16' if self.bf16 else 'fp32'}{allocator}"


class Stepper:
    current: "Stepper"  # of this process

    def __init__(self, contender: Contender, source: str, batch_tokens: int, device: str) -> None:
        if contender.keeps_memory:
            keep_freed_memory()
        if contender.form != "ours":  # as ours does by itself: it is slow on changing shapes
            torch.backends.cuda.enable_cudnn_sdp(False)
        torch.manual_seed(0)
        heads = {
            "word": WordHead(),
            "role": RoleHead(),
            "sentence": SentenceHead(),
            "reference": ReferenceHead(),
        }
        self.contender = contender
        self.network, self.mix = network_and_batches(source, RoleAware(), heads)
        self.orders = self.mix.orders(batch_tokens, (0,), shuffle=True, rank=0, ranks=1)
        ours = contender.form == "ours"
        self.model = self.network if ours else Usual(self.network, contender.form == "packed")
        self.device = device
        self.optimizer = adamw(self.model.to(device), 5e-4, 0.01, {})
        Stepper.current = self

    def batch(self, number: int) -> Batch:
        return self.mix.batch(self.orders[number], list(self.network.heads))

    def loss(self, batch: Batch | Padded) -> Tensor:
        if isinstance(batch, Padded):
            return self.model(batch)
        return sum(loss.total / loss.count for loss in self.model(batch).values())

    def step(self, number: int) -> tuple[int, float]:
        batch = self.batch(number)
        tokens, tokenizer = len(batch.inputs.tokens), self.network.recipe.tokenizer
        if self.model is not self.network:
            batch = Padded.of(batch, tokenizer.start, tokenizer.end)
        began = perf_counter()
        self.optimizer.zero_grad()
        with torch.autocast(self.device, torch.bfloat16, enabled=self.contender.bf16):
            loss = self.loss(batch.to(self.device))
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        loss.item()  # waits for a GPU
        return tokens, perf_counter() - began


def timed(steps: range) -> tuple[int, float]:
    """Tokens, and seconds."""
    return tuple(map(sum, zip(*map(Stepper.current.step, steps), strict=True)))


def operations(steps: range, shared: bool) -> int:
    """Of the products on real rows: the network's own, or ours with recurring words `shared`."""
    # The counter does not know oneDNN's operator.
    plain = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with plain, FlopCounterMode(display=False) as counter:
        for batch in map(Stepper.current.batch, steps):
            inputs = batch.inputs if shared else token_by_token(batch.inputs)
            Stepper.current.loss(replace(batch, inputs=inputs)).backward()
    return counter.get_total_flops()


def peak_rate() -> float:
    """Operations a second of the faster way to multiply two large matrices."""
    square = torch.randn(2048, 2048)
    square = square.bfloat16() if Stepper.current.contender.bf16 else square
    ways = (lambda: square @ square), (lambda: linear(square, square))
    return 2 * 2048**3 / min(median(repeat(way, number=1, repeat=7)) for way in ways)


def compare(source: str, options: argparse.Namespace) -> None:
    gpu, precisions = options.device == "cuda", sorted({False, has_bf16(options.device)})
    peers = product(("padded", "packed"), precisions, [False] if gpu else [False, True])
    contenders = [Contender(*c) for c in (*peers, *(("ours", p, True) for p in precisions))]
    total = options.rounds * options.steps
    rounds = [range(first, first + options.steps) for first in range(0, total, options.steps)]
    with ExitStack() as stack:
        sides = {}
        for c in contenders:
            settings = c, source, options.batch_tokens, options.device
            sides[c] = stack.enter_context(process(Stepper, settings))
            warm = 40 if c.form == "ours" or gpu else 1  # a kernel is made for each new shape
            sides[c].submit(timed, range(total, total + warm)).result()
        done = [{c: sides[c].submit(timed, steps).result() for c in sides} for steps in rounds]
        seconds = {c: [one[c][1] for one in done] for c in sides}

        def against(c: Contender, bf16: bool, allocators: set[bool]) -> str:
            usual = (p for p in sides if p.form != "ours" and p.keeps_memory in allocators)
            return times_faster(seconds[c], [seconds[p] for p in usual if p.bf16 == bf16])

        def share_of_peak(c: Contender, shared: bool) -> str:
            peak = sides[c].submit(peak_rate).result()
            counts = (sides[c].submit(operations, steps, shared).result() for steps in rounds)
            return spread((100 * n / s / peak for n, s in zip(counts, seconds[c], strict=True)), 0)

        rows = []
        for c, side in sides.items():
            speed = median(one[c][0] / one[c][1] for one in done)
            row = [c, f"{speed:,.0f}", f"{side.submit(peak_mib).result():,.0f}"]
            if c.form == "ours":
                row += [against(c, False, {False}), against(c, c.bf16, {False})]
                row += [against(c, c.bf16, {False, True})]
                row += [] if gpu else [share_of_peak(c, shared) for shared in (False, True)]
            rows.append(row + [""] * (8 - len(row)))
    device = torch.cuda.get_device_name() if gpu else f"{torch.get_num_threads()} threads"
    columns = ["", "real tokens/s", "MiB", "to usual", "in one precision", "and one allocator"]
    columns += ["% of a large product's rate", "% with recurring words once"]
    report(f"{source}, {options.batch_tokens:,} tokens a step, {device}", columns, rows)


def main() -> None:
    shipped = yaml.safe_load(configs.find("pretrain").read_text())["data"]["batch_tokens"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["sgd:train", "scotus:val"])
    parser.add_argument("--batch-tokens", type=int, default=shipped)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=1, help="in each round")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    for source in options.data:
        compare(source, options)


if __name__ == "__main__":
    main()
