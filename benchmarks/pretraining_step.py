"""Time pretraining steps on SwDA beside the same network written the usual way.

A step is the forward and backward pass, clipping and fused AdamW, on the pretrain config's batches.
Every contender gets the same masked batches and allocator settings, in turn, so that a change in
the machine's load falls on all of them. No batch is seen twice.
"""

import argparse
import platform
from collections.abc import Callable
from copy import deepcopy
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
from maskestra.model.network import Network
from maskestra.training.assembly import assemble
from maskestra.training.datamodule import DialogueData
from maskestra.training.module import adamw

WARM_STEPS = 40  # ours in bf16 compiles a kernel for each shape that it meets


def loss_of(network: Network, batch: Batch) -> Tensor:
    return sum(loss.total / loss.count for loss in network(batch.to("cpu")).values())


def stepper(model: nn.Module, loss: Callable[..., Tensor], bf16: bool) -> Callable[[object], float]:
    optimizer = adamw(model, 5e-4, 0.01)

    def step(batch: object) -> float:
        began = perf_counter()
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            value = loss(model, batch)
        value.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return perf_counter() - began

    return step


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main() -> None:
    shipped = yaml.safe_load(configs.find("pretrain").read_text())["data"]["batch_tokens"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="swda:train")
    parser.add_argument("--batch-tokens", type=int, default=shipped)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=4, help="in each round")
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)

    data = DialogueData(options.data, role_field="speaker")
    heads = {"word": WordHead(), "role": RoleHead(), "sentence": SentenceHead()}
    network = assemble(RoleAware(), heads, data, None)
    data.serve(network.recipe)
    mix, tokenizer = data.mixes["train"], network.recipe.tokenizer
    orders = mix.orders(options.batch_tokens, (0,), shuffle=True, rank=0, ranks=1)
    timed = options.rounds * options.steps
    batches = [mix.batch(order, list(heads)) for order in orders[: timed + WARM_STEPS]]
    padded = [Padded.of(batch, tokenizer.start, tokenizer.end) for batch in batches]
    torch.testing.assert_close(
        Usual(network, packed=True).eval()(padded[0]), loss_of(network.eval(), batches[0])
    )

    network.train()
    contenders = {
        "usual, padded, fp32": (stepper(Usual(network, False), Usual.__call__, False), padded, 2),
        "usual, packed, fp32": (stepper(Usual(network, True), Usual.__call__, False), padded, 2),
        "ours, fp32": (stepper(deepcopy(network), loss_of, False), batches, 2),
    }
    if has_bf16("cpu"):
        contenders["ours, bf16"] = stepper(deepcopy(network), loss_of, True), batches, WARM_STEPS
    for step, inputs, warm in contenders.values():
        for batch in inputs[timed : timed + warm]:
            step(batch)

    speeds: dict[str, list[float]] = {name: [] for name in contenders}
    for first in range(0, timed, options.steps):
        chosen = slice(first, first + options.steps)
        tokens = sum(len(batch.inputs.tokens) for batch in batches[chosen])
        for name, (step, inputs, _) in contenders.items():
            speeds[name].append(tokens / sum(map(step, inputs[chosen])))

    baseline = max((speeds[name] for name in speeds if name.startswith("usual")), key=median)
    rows = []
    for name, speed in speeds.items():
        ratios = [ours / theirs for ours, theirs in zip(speed, baseline, strict=True)]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        rows.append([name, f"{median(speed):,.0f}", f"{median(ratios):.1f}x", spread])
    print(f"{processor()}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    print(f"{options.data}, {options.batch_tokens:,} real tokens a step, {timed} steps each")
    columns = ["", "real tokens/s", "ratio", "over rounds"]
    terminal.console(stderr=False).print(terminal.table(columns, rows))


if __name__ == "__main__":
    main()
