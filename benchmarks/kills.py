"""Kill a run at random moments, resume it, and compare its model with an unbroken run's.

Each round starts with an empty cache and checkpoints every step, so that kills also land in the
middle of writing. The hearings are synthetic.
"""

import argparse
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter

from scale import TINY

import maskestra
from maskestra.corpora.hearings import hearing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    options, flags = parser.parse_known_args()
    rng, failures = Random(0), 0
    with TemporaryDirectory() as folder:
        maskestra.write((hearing(str(n), True) for n in range(150)), f"{folder}/data.jsonl")
        fit = [sys.executable, "-m", "maskestra", "fit", "--config=wang/pretrain", *flags]
        fit += ["--data.train=data.jsonl", "--trainer.max_epochs=3", "--checkpoint_minutes=0"]
        fit += [f"--model.encoder.{key}={value}" for key, value in TINY.items()]

        def start(run: str, *more: str) -> subprocess.Popen:
            return subprocess.Popen(
                [*fit, f"--out={run}", f"--ckpt_path={run}/checkpoints/last.ckpt", *more],
                cwd=folder,
                env=os.environ | {"MASKESTRA_CACHE": f"{folder}/{run}-cache"},
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def model(run: str) -> dict[str, bytes]:
            return {file.name: file.read_bytes() for file in Path(folder, run, "model").glob("*")}

        began = perf_counter()
        assert start("unbroken").wait() == 0
        seconds = perf_counter() - began
        for number in range(options.kills):
            run, delay = f"run{number}", rng.uniform(0.25, 0.95) * seconds
            kind = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            process = start(run)
            with suppress(subprocess.TimeoutExpired):
                process.wait(delay)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, kind)
            code = process.wait()
            same = start(run, "--checkpoint_minutes=5").wait() == 0 and model(run) == model(
                "unbroken"
            )
            failures += not same
            print(f"{kind.name} at {delay:.1f} s, exit {code}: {'same' if same else 'DIFFERENT'}")
    sys.exit(failures)


if __name__ == "__main__":
    main()
