"""Time the commands from a cold start and beside the Python calls, and each format on an input and
on a tenth of it."""

import gc
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import pyarrow.parquet
from measures import dialogues_of, process, report, spread
from scale import measure

import maskestra
from maskestra.scoring.results import score

COMMAND = [sys.executable, "-m", "maskestra"]


def seconds(work) -> float:
    gc.collect()
    gc.freeze()  # or the work would pay for walking this script's own data
    began = perf_counter()
    work()
    return perf_counter() - began


def cold_starts(folder: Path) -> list[list[str]]:
    def time(*command: str) -> float:
        return seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

    maskestra.write(dialogues_of("stac:val", 20), folder / "short.csv")
    brief = ["--data.train=ami:val", "--model.heads.tag.field=act", "--trainer.max_steps=1"]
    tagger = ["--config=wang/tag", "--model.heads.tag.own_state=true"]
    time(*COMMAND, "fit", *tagger, *brief, "--out=run")
    rows = []
    for line in ("predict run/model short.csv", "attach short.csv", "convert short.csv", "--help"):
        times = [
            (time(*COMMAND, *line.split()), time(sys.executable, "-c", "import torch"))
            for _ in range(5)
        ]
        rows.append(
            [line, f"{median(a for a, _ in times):.2f}", spread((a / b for a, b in times), 2)]
        )
    return rows


def works(folder: Path, utterances: int) -> dict:
    """By name, what to time. Captions hold one dialogue, so theirs is all the utterances."""
    said = [u for d in dialogues_of("ami:train", utterances) for u in d.utterances][:utterances]
    rows = [
        {"call": n // 50, "speaker": u.speaker.upper(), "text": u.text} for n, u in enumerate(said)
    ]
    for utterance in said:
        utterance.add_prediction("act", {"value": "S", "probability": 0.5, "seen": "no"})
    results = [
        maskestra.Dialogue.parse({"utterances": said[n : n + 50]}, "")
        for n in range(0, len(said), 50)
    ]
    folder.mkdir()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "a.parquet")
    lines = [f"{row['speaker']}: {row['text']}\n" for row in rows]
    cues = "".join(
        f"{n}\n{n}:00:00.000 --> {n}:00:01.000\n{line}\n" for n, line in enumerate(lines)
    )
    texts = {
        "txt": "".join(lines),
        "srt": cues,
        "vtt": f"WEBVTT\n\n{cues}",
        "json": json.dumps({"segments": rows}),
    }
    for ending, text in texts.items():
        (folder / f"a.{ending}").write_text(text, "utf-8")
    written = ("jsonl", "csv", "xlsx", "html")
    return {
        **{f"write .{e}": lambda e=e: maskestra.write(results, folder / f"a.{e}") for e in written},
        **{
            f"read .{e}": lambda e=e: list(maskestra.read(folder / f"a.{e}"))
            for e in (*written[:3], "parquet", *texts)
        },
        "score": lambda: score(results, ""),
        "attach": lambda: list(maskestra.attach(results)),
    }


def growth(folder: Path) -> list[list[str]]:
    few, many = 9000, 90_000
    small, large = (works(folder / str(size), size) for size in (few, many))
    rows = []
    for name in small:
        small[name]()  # for its imports
        times = [(seconds(large[name]) / many, seconds(small[name]) / few) for _ in range(3)]
        rows.append(
            [name, f"{1 / median(a for a, _ in times):,.0f}", spread((a / b for a, b in times), 2)]
        )
    return rows


def through_python(line: str, folder: Path) -> list[float]:
    """What a command does, through the Python calls of a process that has its imports."""
    command, *_, source, _, out = line.split()
    change = maskestra.attach if command == "attach" else iter
    if command == "predict":
        change = maskestra.load(folder / "run/model").predict

    def work() -> None:
        maskestra.write(change(maskestra.read(folder / source)), folder / f"python-{out}")

    return [seconds(work) for _ in range(2)]


def both_ways(folder: Path) -> list[list[str]]:
    rows = []
    for size in (1000, 30_000):
        maskestra.write(dialogues_of("ami:train", size), folder / "in.csv")
        for line in (
            "predict run/model in.csv --out tags.jsonl",
            "attach in.csv --out links.jsonl",
            "convert in.csv --out out.jsonl",
            "convert tags.jsonl --out tags.html",
        ):
            times, memories = zip(*(measure(folder, *line.split()) for _ in range(2)), strict=True)
            with process() as side:
                calls = side.submit(through_python, line, folder).result()
            rows.append(
                [line, f"{size:,}", spread(times, 2), spread(calls, 2), f"{max(memories):,.0f}"]
            )
    return rows


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        report("One short file", ["command", "seconds", "to import torch"], cold_starts(folder))
        columns = ["command", "utterances", "seconds", "through Python", "MiB"]
        report("Commands and calls", columns, both_ways(folder))
        columns = ["work", "utterances/s", "time an utterance, to that on a tenth"]
        report("90,000 utterances", columns, growth(folder))


if __name__ == "__main__":
    main()
