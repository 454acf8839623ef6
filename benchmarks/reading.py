"""Time the reading of workbooks beside openpyxl and pandas, and of chats at two sizes."""

import json
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import pandas
from measures import dialogues_of, report, spread, times_faster
from openpyxl import load_workbook

import maskestra

ROWS = 30_000
MESSAGES = 100_000
ROUNDS = 3


def seconds(work, path: Path) -> float:
    began = process_time()
    work(path)
    return process_time() - began


def read(path: Path) -> None:
    list(maskestra.read(path))


def cells_by_openpyxl(path: Path) -> None:
    list(load_workbook(path, read_only=True).active.values)


def frame_by_pandas(path: Path) -> None:
    pandas.read_excel(path, engine="openpyxl")


def workbook(folder: Path, said: list) -> list[list[str]]:
    """The peers stop at the cells, and Maskestra goes on to dialogues."""
    rows = [
        {"call": n // 300, "turn": n % 300, "speaker": u.speaker, "text": u.text, "act": u["act"]}
        for n, u in enumerate(said)
    ]
    path = folder / "coded.xlsx"
    pandas.DataFrame(rows).to_excel(path, engine="xlsxwriter")
    works = (read, cells_by_openpyxl, frame_by_pandas)
    rounds = [[seconds(work, path) for work in works] for _ in range(ROUNDS)]
    ours, *peers = zip(*rounds, strict=True)
    ratios = [times_faster(ours, [peer]) for peer in peers]
    return [[f"{len(rows) / median(ours):,.0f}", *ratios]]


def chats(said: list, size: int) -> dict[str, str]:
    """By the file's name, a chat with a message each minute."""
    posts = [(datetime.fromtimestamp(60 * n, UTC), said[n % len(said)]) for n in range(size)]
    slack = [
        {"type": "message", "ts": f"{time.timestamp():.6f}", "user": u.speaker, "text": u.text}
        for time, u in posts
    ]
    return {
        "irc.log": "".join(f"[{time:%H:%M}] <{u.speaker}> {u.text}\n" for time, u in posts),
        "whatsapp.txt": "".join(f"{t:%d/%m/%Y, %H:%M} - {u.speaker}: {u.text}\n" for t, u in posts),
        "slack.json": json.dumps(slack),
    }


def growth(folder: Path, said: list) -> list[list[str]]:
    small, large = chats(said, MESSAGES // 10), chats(said, MESSAGES)
    rows = []
    for name in small:
        few, many = folder / f"few-{name}", folder / f"many-{name}"
        few.write_text(small[name], "utf-8")
        many.write_text(large[name], "utf-8")
        times = [(seconds(read, many), seconds(read, few)) for _ in range(ROUNDS)]
        rate = MESSAGES / median(long for long, _ in times)
        rows.append([name, f"{rate:,.0f}", spread((a / (10 * b) for a, b in times), 2)])
    return rows


def main() -> None:
    dialogues = dialogues_of("swda:train", ROWS)
    said = [utterance for dialogue in dialogues for utterance in dialogue.utterances]
    with TemporaryDirectory() as name:
        columns = ["rows/s", "to openpyxl", "to pandas"]
        report(f"A workbook of {ROWS:,} rows", columns, workbook(Path(name), said))
        columns = ["chat", "messages/s", "time a message, to that on a tenth"]
        report(f"{MESSAGES:,} messages", columns, growth(Path(name), said))


if __name__ == "__main__":
    main()
