"""Utterances' states on disk, found by their tokens and by the weights that computed them.

So a second `fit` reads only the text that is new, whatever else has changed in its files.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from zlib import crc32

import numpy as np

from maskestra.data.ragged import Array
from maskestra.files import cache_folder, digest

log = logging.getLogger(__name__)

PATIENCE = 60  # seconds of waiting for another process that is writing
_TABLE = "CREATE TABLE IF NOT EXISTS states (text BLOB PRIMARY KEY, state BLOB, checksum INTEGER)"


class StateCache:
    """One SQLite file for each set of weights. A damaged state is computed again."""

    def __init__(self, weights: str, width: int) -> None:
        self.path = cache_folder("states") / f"{digest(weights, width)}.sqlite"
        self.width = width

    def states_of(self, texts: Sequence[Array], compute: Callable[[list[Array]], Array]) -> Array:
        """(texts, width), in fp32. `compute` is given the texts that the cache lacks."""
        keys = [hashlib.sha256(text.tobytes()).digest()[:16] for text in texts]
        found = self._find(keys)
        missing = [number for number, key in enumerate(keys) if key not in found]
        if missing:
            states = compute([texts[number] for number in missing])
            new = {keys[n]: state.tobytes() for n, state in zip(missing, states, strict=True)}
            self._keep(new)
            found |= new
        joined = bytearray().join(found[key] for key in keys)
        return np.frombuffer(joined, np.float32).reshape(len(texts), self.width)

    def _connect(self) -> "closing[sqlite3.Connection]":
        return closing(sqlite3.connect(self.path, timeout=PATIENCE))

    def _find(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found = {}
        try:
            with self._connect() as database:
                database.execute(_TABLE)
                for key in keys:
                    query = "SELECT state, checksum FROM states WHERE text = ?"
                    state, checksum = database.execute(query, [key]).fetchone() or (None, None)
                    if isinstance(state, bytes) and crc32(key + state) == checksum:
                        found[key] = state
        except sqlite3.OperationalError:  # locked or read-only, so the states are computed
            pass
        except sqlite3.DatabaseError:
            log.warning(f"{self.path} is damaged, so it is made again.")
            self.path.unlink(missing_ok=True)
        return found

    def _keep(self, states: dict[bytes, bytes]) -> None:
        """A cache that cannot be written only costs time."""
        rows = [(key, state, crc32(key + state)) for key, state in states.items()]
        with suppress(sqlite3.DatabaseError), self._connect() as database, database:
            database.execute("PRAGMA synchronous = OFF")  # the checksums notice a torn write
            database.execute(_TABLE)
            database.executemany("INSERT OR REPLACE INTO states VALUES (?, ?, ?)", rows)
