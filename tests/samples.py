"""One made-up call, saved in every way that is read."""

import csv
import json

SAID = [
    ("Ines Okoro", "Hello, what's wrong?"),
    ("Jürgen Haß", 'It says "R&D <2>"; twice.'),
    ("Ines Okoro", "One thing: is it 00815?"),
    ("Jürgen Haß", "NA"),
    ("Ines Okoro", "=好的, thanks!"),
]
ROWS = [{"Call ID": "c", "Speaker": speaker, "Text": text} for speaker, text in SAID]
UNITS = [{"speaker": speaker, "text": text} for speaker, text in SAID]


def cues(line, mark="."):
    return "".join(
        f"{n + 1}\n00:00:{5 * n:02}{mark}000 --> 00:00:{5 * n + 4:02}{mark}500\n{line(*said)}\n\n"
        for n, said in enumerate(SAID)
    )


def escaped(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


TEXTS = {
    "dialogues.jsonl": json_lines([{"utterances": UNITS}]),
    "rows.jsonl": json_lines(ROWS),
    "rows.json": json.dumps(ROWS, indent=1),
    "edus.json": json.dumps([{"edus": UNITS, "relations": [{"x": 0, "y": 1}]}]),
    "messages.jsonl": json_lines(
        [{"messages": [{"role": "user", "name": s, "content": [{"text": t}]} for s, t in SAID]}]
    ),
    "whisperx.json": json.dumps(
        {
            "segments": [
                u | {"start": 5 * n, "end": 5 * n + 4, "words": []} for n, u in enumerate(UNITS)
            ]
        }
    ),
    "teams.vtt": "WEBVTT\n\nNOTE a --> b\n\n" + cues(lambda s, t: f"<v {s}>{escaped(t)}</v>"),
    "zoom.vtt": "WEBVTT\n\n" + cues(lambda s, t: f"{s}: {escaped(t)}"),
    "names.srt": cues(lambda s, t: f"{s}: <i>{t}</i>", ","),
    "typed.txt": "".join(f"{s}: {t}\n" for s, t in SAID),
    "timed.txt": "".join(f"[00:0{n}] {s}: {t}\n\n" for n, (s, t) in enumerate(SAID)),
    "otter.txt": "".join(f"{s}  0:0{n}\n{t}\n\n" for n, (s, t) in enumerate(SAID)),
}
NAMES = [*TEXTS, "table.csv", "table.tsv", "table.xlsx", "table.parquet"]


def save(folder, name):
    path = folder / name
    table = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    if name in TEXTS:
        path.write_text(TEXTS[name], "utf-8")
    elif name.endswith("sv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if name.endswith("csv") else "\t").writerows(table)
    elif name.endswith("xlsx"):
        save_workbook(path, calls=[["Export"], [], *table])
    else:
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), path)
    return path


def save_workbook(path, **sheets):
    from openpyxl import Workbook

    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def spoilt(value):
    """The JSON value again and again, each time with one of its parts replaced by a wrong one."""
    yield from (None, 1.5, 1e99, "x", [], [1], {}, {"a": []})
    keys = value if isinstance(value, dict) else ()
    for key in range(len(value[:2])) if isinstance(value, list) else keys:
        for other in spoilt(value[key]):
            changed = value.copy()
            changed[key] = other
            yield changed
