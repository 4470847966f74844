"""Embeds texts and photos a batch at a time, and each content only once."""

import base64
import binascii
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.workers import spans
from tonari.data import photos
from tonari.data.photos import Photo
from tonari.encoding.pretrained.cache import Entry, VectorCache, key_of, text_key
from tonari.encoding.pretrained.checkpoints import Checkpoint, folder_of

TEXTS_AT_ONCE, PHOTOS_AT_ONCE = 512, 16
# A processor gains nothing from more, and other threads wait for the network meanwhile.
CHARACTERS_AT_ONCE_ON_CPU = 2000
_CUT = "cut"


def _decoded(cell: str | None, name: str) -> bytes:
    """The file in a cell of base64, with or without the head of a data URL."""
    try:
        return base64.b64decode("".join((cell or "").rpartition(",")[2].split()), validate=True)
    except (binascii.Error, ValueError):
        raise ValueError(f"Cannot read {name}: send the file's bytes in base64.") from None


def _batches(lengths: Sequence[int], most: float) -> Iterator[slice]:
    """Split texts of rising lengths, so that no batch of several has over so many characters."""
    start = 0
    for at, length in enumerate(lengths):
        if at > start and (at - start == TEXTS_AT_ONCE or (at - start + 1) * length > most):
            yield slice(start, start := at)
    if lengths:
        yield slice(start, len(lengths))


class Embedder:
    """A pretrained encoder at work. Its network loads when the cache first lacks a vector."""

    def __init__(
        self, checkpoint: Checkpoint, device: str, jobs: int | None, *, is_cached: bool
    ) -> None:
        self.checkpoint, self._cache = checkpoint, VectorCache(is_on=is_cached)
        self._folder, self._device, self._jobs = folder_of(checkpoint), device, jobs
        self._loaded: Any = None

    def _network(self, kind: str) -> Any:
        if self._loaded is None:
            from tonari.encoding.pretrained import networks

            self._loaded = networks.load(kind, self._folder, self.checkpoint, self._device)
        return self._loaded

    def warm_up(self, *, is_for_photos: bool) -> None:
        """Load the network now."""
        self._network("photo" if is_for_photos else "text")

    def of_texts(self, texts: Array) -> tuple[Array, Array]:
        """Unit vectors, or zeros for a missing text; and whether each text was cut short."""
        # Like lengths share a batch, which spares padding. The rows' own order then changes no bit.
        distinct = sorted({text or "" for text in texts} | {""}, key=lambda text: (len(text), text))
        keys = [text_key(self.checkpoint.fingerprint, text) for text in distinct]
        # The empty text's entry vouches for the network, which earlier versions did not check.
        keys[0] = key_of(self.checkpoint.fingerprint, b"checked")
        entries = self._cache.get(keys)
        lacking = [at for at, key in enumerate(keys) if key not in entries]
        advance = progress.reporter(len(lacking), progress.EMBEDDING)
        most = CHARACTERS_AT_ONCE_ON_CPU if self._device == "cpu" else np.inf
        for span in _batches([len(distinct[at]) for at in lacking], most):
            batch = [distinct[at].encode(errors="replace").decode() for at in lacking[span]]
            vectors, are_cut = self._network("text").embed(batch, self._jobs)
            found = map(Entry, vectors, (_CUT * is_cut for is_cut in are_cut))
            new = dict(zip((keys[at] for at in lacking[span]), found, strict=True))
            self._cache.put(new)
            entries |= new
            advance(len(batch))
        by_text = dict(zip(distinct, map(entries.__getitem__, keys), strict=True))
        nothing = Entry(np.zeros_like(by_text[""].vector), "")
        rows = [by_text[text] if text else nothing for text in texts]
        vectors = np.array([row.vector for row in rows], np.float32).reshape(
            -1, len(nothing.vector)
        )
        return vectors, np.array([row.note == _CUT for row in rows], bool)

    def _of_batch(self, batch: Sequence[Photo]) -> list[Entry | ValueError]:
        """One photo at a time is held at its full size."""
        outcomes: list[bytes | ValueError] = []
        entries: dict[bytes, Entry] = {}
        prepared = {}
        for photo in batch:
            try:
                content = photo.content()
                key = key_of(self.checkpoint.fingerprint, b"photo" + content)
            except ValueError as error:
                outcomes.append(error)
                continue
            outcomes.append(key)
            entries |= self._cache.get([key])
            if key not in entries:
                network = self._network("photo")
                try:
                    picture = photos.decoded(content, photo.name, network.side)
                except ValueError as error:
                    outcomes[-1] = error
                else:
                    prepared[key] = network.prepared(picture), photos.thumbnail_of(picture)
        if prepared:
            inputs, thumbnails = zip(*prepared.values(), strict=True)
            vectors = self._network("photo").embed(inputs, self._jobs)
            new = dict(zip(prepared, map(Entry, vectors, thumbnails), strict=True))
            self._cache.put(new)
            entries |= new
        return [each if isinstance(each, ValueError) else entries[each] for each in outcomes]

    def of_photos(self, sources: Sequence[Photo]) -> photos.Embedded:
        """The vectors and thumbnails of the photos that can be read, and why the others cannot."""
        found, faults, filled = None, {}, 0
        advance = progress.reporter(len(sources), progress.EMBEDDING)
        for span in spans(len(sources), PHOTOS_AT_ONCE):
            for at, entry in enumerate(self._of_batch(sources[span]), span.start):
                if isinstance(entry, ValueError):
                    faults[at] = str(entry)
                    continue
                if found is None:
                    found = photos.empty(len(sources), len(entry.vector))
                found[filled], filled = (entry.note, entry.vector), filled + 1
            advance(span.stop - span.start)
        return photos.Embedded(photos.empty(0, 0) if found is None else found[:filled], faults)

    def of_base64(self, cells: Array, rows: Array) -> Array:
        """The same for photos in a table's cells, of which none may be skipped."""
        names = [f"the image of row {row}" for row in rows]
        sources = [Photo(n, partial(_decoded, c, n)) for c, n in zip(cells, names, strict=True)]
        found, faults = self.of_photos(sources)
        if faults:
            raise ValueError(faults[min(faults)])
        return found
