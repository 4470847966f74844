"""Keeps vectors on disk, under a hash of the encoder and the content."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from tonari._utils.arrays import Array
from tonari._utils.notices import LOGGER
from tonari.data.photos import is_thumbnail

FOLDER_VARIABLE = "TONARI_CACHE"
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, note TEXT)"


class Entry(NamedTuple):
    vector: Array  # float32
    note: str  # a photo's thumbnail; for a text, whether it was cut


def key_of(fingerprint: str, content: bytes) -> bytes:
    return hashlib.sha256(fingerprint.encode() + content).digest()


def text_key(fingerprint: str, text: str) -> bytes:
    return key_of(fingerprint, b"text" + text.encode(errors="replace"))


class VectorCache:
    """Only saves time, so a fault in it is a notice, and turns it off."""

    def __init__(self, *, is_on: bool) -> None:
        folder = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("tonari")
        self._path, self.is_on = Path(folder, "vectors.sqlite"), is_on

    @contextlib.contextmanager
    def _faults_noted(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.is_on = False
            LOGGER.warning("Vectors are not cached, since %s fails: %s.", self._path, error)

    def _connect(self) -> contextlib.closing[sqlite3.Connection]:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It holds rows of any source, so it is its owner's alone. SQLite's journal takes this mode.
        if not self._path.exists():
            self._path.touch(0o600)
        elif self._path.stat().st_mode & 0o077:
            self._path.chmod(0o600)
        connection = sqlite3.connect(self._path)
        connection.execute(_TABLE)
        return contextlib.closing(connection)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Entry]:
        """The entries of those keys that have one."""
        found = {}
        if self.is_on:
            with self._faults_noted(), self._connect() as connection:
                for key in keys:
                    query = "SELECT vector, note FROM vectors WHERE key = ?"
                    for vector, note in connection.execute(query, (key,)):
                        found[key] = Entry(np.frombuffer(vector, "<f4"), note)
        return found

    def put(self, entries: Mapping[bytes, Entry]) -> None:
        if self.is_on and entries:
            rows = ((key, e.vector.astype("<f4").tobytes(), e.note) for key, e in entries.items())
            with self._faults_noted(), self._connect() as connection, connection:
                connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def forget(self, fingerprint: str, documents: Collection[str]) -> None:
        """Erase the entries of these texts, or of the photos with these thumbnails."""
        if not (self.is_on and self._path.exists()):
            return
        with self._faults_noted(), self._connect() as connection:
            with connection:
                connection.execute("CREATE TEMP TABLE gone (key BLOB, note TEXT)")
                rows = (
                    (text_key(fingerprint, each), each if is_thumbnail(each) else None)
                    for each in documents
                )
                connection.executemany("INSERT INTO gone VALUES (?, ?)", rows)
                erased = connection.execute(
                    "DELETE FROM vectors "
                    "WHERE key IN (SELECT key FROM gone) OR note IN (SELECT note FROM gone)"
                ).rowcount
            if erased:  # SQLite leaves deleted bytes, and stray copies of moved ones, in its file
                connection.execute("VACUUM")
