"""Time pretraining steps on SwDA beside the same network written the usual way.

A step is the forward and backward pass, clipping and fused AdamW, on the pretrain config's batches.
Each contender has a process of its own and gets the same masked batches, none of them twice. They
take turns, so that a change in the machine's load falls on all of them.
"""

import argparse
import platform
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

import torch
import yaml
from torch import Tensor, nn
from usual import Padded, Usual

from maskestra import configs, terminal
from maskestra.data.batch import Batch
from maskestra.encoders import RoleAware
from maskestra.heads import RoleHead, SentenceHead, WordHead
from maskestra.model.hardware import has_bf16, keep_freed_memory
from maskestra.training.assembly import assemble
from maskestra.training.datamodule import DialogueData
from maskestra.training.module import adamw


@dataclass(frozen=True)
class Contender:
    form: str  # padded, packed or ours
    bf16: bool = False
    keeps_memory: bool = False  # whether it has the allocator setting that `fit` makes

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
        data = DialogueData(source, role_field="speaker")
        heads = {"word": WordHead(), "role": RoleHead(), "sentence": SentenceHead()}
        self.contender, self.network = contender, assemble(RoleAware(), heads, data, None)
        data.serve(self.network.recipe)
        self.mix = data.mixes["train"]
        self.orders = self.mix.orders(batch_tokens, (0,), shuffle=True, rank=0, ranks=1)
        ours = contender.form == "ours"
        self.model = self.network if ours else Usual(self.network, contender.form == "packed")
        self.device = device
        self.optimizer = adamw(self.model.to(device), 5e-4, 0.01, {})
        Stepper.current = self

    def loss(self, batch: Batch | Padded) -> Tensor:
        if isinstance(batch, Padded):
            return self.model(batch)
        return sum(loss.total / loss.count for loss in self.model(batch).values())

    def step(self, number: int) -> tuple[int, float]:
        batch = self.mix.batch(self.orders[number], list(self.network.heads))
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


def speed(steps: range) -> float:
    tokens, seconds = map(sum, zip(*map(Stepper.current.step, steps), strict=True))
    return tokens / seconds


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def ratio(own: list[float], peers: list[list[float]]) -> str:
    """To the fastest peer: the median over rounds, and the range."""
    ratios = [mine / theirs for mine, theirs in zip(own, max(peers, key=median), strict=True)]
    return f"{median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"


def main() -> None:
    shipped = yaml.safe_load(configs.find("pretrain").read_text())["data"]["batch_tokens"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="swda:train")
    parser.add_argument("--batch-tokens", type=int, default=shipped)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=2, help="in each round")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()

    gpu, forms = options.device == "cuda", ("padded", "packed")
    # The second baseline gets what a careful user would add on this hardware.
    contenders = [Contender(f, more and gpu, more) for more in (False, True) for f in forms]
    contenders += [
        Contender("ours", bf16, True) for bf16 in sorted({False, has_bf16(options.device)})
    ]
    timed, processes = options.rounds * options.steps, {}
    warming = []
    for contender in contenders:
        settings = contender, options.data, options.batch_tokens, options.device
        processes[contender] = ProcessPoolExecutor(1, get_context("spawn"), Stepper, settings)
        warm = 60 if contender.bf16 or gpu else 2  # a kernel is made for each new shape
        warming.append(processes[contender].submit(speed, range(timed, timed + warm)))
        if not gpu:
            warming[-1].result()
    wait(warming)

    speeds: dict[Contender, list[float]] = {contender: [] for contender in contenders}
    for first in range(0, timed, options.steps):
        for contender, process in processes.items():
            steps = range(first, first + options.steps)
            speeds[contender].append(process.submit(speed, steps).result())

    peers = [
        [speeds[c] for c in contenders if c.form != "ours" and c.keeps_memory == keeps]
        for keeps in (False, True)
    ]
    rows = [[c, f"{median(s):,.0f}", *(ratio(s, p) for p in peers)] for c, s in speeds.items()]
    cores = f"{processor()}, {torch.get_num_threads()} threads"
    print(f"{torch.cuda.get_device_name() if gpu else cores}, torch {torch.__version__}")
    print(f"{options.data}, {options.batch_tokens:,} real tokens a step, {timed} steps each")
    columns = [
        "",
        "real tokens/s",
        "to usual",
        "to usual with " + "bf16 and " * gpu + "our allocator setting",
    ]
    terminal.console(stderr=False).print(terminal.table(columns, rows))


if __name__ == "__main__":
    main()
