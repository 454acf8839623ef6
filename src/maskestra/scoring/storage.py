"""Each dialogue's tallies as bytes, for a later paired test.

They hold counts and the names of labels, but no word of any dialogue or summary.
The bytes are gzipped JSON: a list of all keys, then each dialogue's pairs of key number and count.
"""

import gzip
from collections import Counter
from typing import Any

import msgspec

from maskestra.scoring.results import Tallies
from maskestra.scoring.texts import holds_text


def encode_tallies(dialogues: list[Tallies]) -> bytes:
    """Encode one `Tallies` for each dialogue, without the texts of written summaries."""
    numbers: dict[tuple[str, str, Any], int] = {}
    rows = []
    for tallies in dialogues:
        row = []
        for (kind, name), counts in tallies.items():
            for key, count in counts.items():
                if count and not holds_text(key):
                    number = numbers.setdefault((kind, name, key), len(numbers))
                    row.append((number, round(count, 6)))
        rows.append(row)
    encoded = msgspec.json.encode([list(numbers), rows])
    return gzip.compress(encoded, mtime=0)  # without a date, equal tallies give equal bytes


def decode_tallies(stored: bytes) -> list[Tallies]:
    """Decode what `encode_tallies` made. Call it inside `errors.foreign` to name a damaged file."""
    keys, rows = msgspec.json.decode(gzip.decompress(stored))
    dialogues = []
    for row in rows:
        tallies: Tallies = {}
        for number, count in row:
            kind, name, key = keys[number]
            if isinstance(key, list):  # JSON has no tuples
                key = tuple(key)
            tallies.setdefault((kind, name), Counter())[key] = count
        dialogues.append(tallies)
    return dialogues
