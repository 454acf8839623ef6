"""oneDNN has a reference kernel for every case, and it is hundreds of times slower than the rest.

oneDNN reads its settings once, so the test runs this file as a script in a process of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from planted import batch_of, hearings, network_for

from maskestra.encoders import Encoder
from maskestra.heads import Head
from maskestra.kernels import onednn, products
from maskestra.kernels.hardware import has_bf16
from maskestra.model.predictor import Predictor

SMALL = {"embedding": 24, "hidden": 16, "layers": 1, "feedforward": 32, "most_tokens": 3}


def small(kind, **settings):
    known = kind().settings()
    return kind(**{name: value for name, value in (SMALL | settings).items() if name in known})


def run_every_encoder_with_every_head(checkpoints):
    products._FEWEST_MULTIPLICATIONS = 0  # so that small layers take the way of large ones
    dialogues = hearings(2)
    for name, kind in Encoder.registry.items():
        for checkpoint in checkpoints if "checkpoint" in kind().settings() else [None]:
            heads = {
                name: small(head)
                for name, head in Head.registry.items()
                if kind.has_tokens or not head.reads_tokens
            }
            network = network_for(dialogues, heads, encoder=small(kind, checkpoint=checkpoint))
            for bf16 in {False, has_bf16("cpu")}:
                print(f"running {name}", flush=True)
                with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                    losses = network.train()(batch_of(network, dialogues))
                sum(loss.total for loss in losses.values()).backward()
                predictor = Predictor(network.eval(), "cpu", "auto" if bf16 else "fp32")
                list(predictor.predict(dialogues))


@pytest.mark.skipif(not onednn.works(torch.float32), reason="oneDNN is not used on this CPU")
@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_no_encoder_or_head_reaches_a_reference_kernel(checkpoint, instructions):
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    settings = {"ONEDNN_VERBOSE": "1", "ONEDNN_MAX_CPU_ISA": instructions}
    done = subprocess.run(
        [sys.executable, __file__, checkpoint("bert"), checkpoint("t5")],
        env=os.environ | settings | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    logs = done.stdout.split("running ")[1:]
    assert {log.split()[0] for log in logs} >= {"CRFASN", "HBLSTMCRF", "Transformer"}
    for log in logs:
        encoder, *calls = log.splitlines()
        assert any(",inner_product," in call for call in calls), encoder
        assert [call for call in calls if ",ref:" in call][:3] == [], encoder


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_every_encoder_with_every_head(sys.argv[1:])
