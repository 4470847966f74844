"""The model file: a zip of one JSON description and plain arrays. See docs/model-file.md."""

import dataclasses
import functools
import json
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import scipy.sparse

from tonari import __version__
from tonari._utils.arrays import Array
from tonari._utils.options import options_of
from tonari._utils.splicing import Spliced
from tonari.data import limits
from tonari.data.files import DAMAGE, reading
from tonari.data.formats.npz import StoredArray
from tonari.data.rows import Layout
from tonari.encoding.columns import Column
from tonari.encoding.encoder import Encoder
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.schema import Schema, Values
from tonari.model import stored_documents
from tonari.model.contents import Contents
from tonari.model.options import Options
from tonari.model.rows import StoredRows

FORMAT, VERSION = "tonari-model", 2
DESCRIPTION = "model.json"
MAX_DESCRIPTION_BYTES = 1 << 28
# Each key of the file, and the attribute that it holds. An attribute may be renamed; a key never.
_OPTIONS = {each.stored_as: name for name, each in options_of(Options).items() if each.stored_as}
_LAYOUT = {
    "kinds": "kinds",
    "columns": "columns",
    "label": "label",
    "has_header": "has_header",
    "units": "units",
    "decimal": "decimal",
    "date_order": "date_order",
    "width": "width",
    "image_shape": "image_shape",
    "white": "white",
    "first_index": "first_index",
    "not_missing": "not_missing",
}
_COLUMN = {"name": "name", "kind": "kind", "categories": "categories"}
_ENCODER = {"denoise": "denoise", "deskew": "deskew", "scale": "scale", "dtype": "dtype"}
_ENCODER_ARRAYS = {
    "encoder.fill": "fill",
    "encoder.marked": "indicated",
    "encoder.mark_sizes": "indicator_sizes",
    "encoder.centre": "centre",
    "encoder.spread": "spread",
    "encoder.axes": "axes",
    "encoder.origin": "origin",
    "encoder.importance": "importance",
}
_LEARNED = "encoder.learned."  # before each name of `LearnedMap.to_arrays`
_HISTORY = ("dropped_columns", "reduce", "validation", "distance_trial", "warnings")
# The keys that version 1 lacks, with the values that it meant.
_NEW_IN_VERSION_2: dict[str, dict[str, Any]] = {
    "options": {"task": "classify", "prior": 0.0, "tied_neighbors": "first", "coverage": None},
    "layout": {"not_missing": {}},
    "history": {"distance_trial": None},
}
_SPARSE_PARTS = ("data", "indices", "indptr")


def _by_key(keys: dict[str, str], owner: Any) -> dict[str, Any]:
    return {key: getattr(owner, name) for key, name in keys.items()}


def _by_attribute(keys: dict[str, str], stored: dict[str, Any]) -> dict[str, Any]:
    """What a file holds, as keywords. A sequence in JSON stands for a tuple."""
    found = {name: stored[key] for key, name in keys.items()}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in found.items()}


def _packed(name: str, cells: Array) -> dict[str, Array]:
    """Store texts as their distinct values' UTF-8, end to end, and a code a cell; -1 if missing."""
    if cells.dtype != object:
        return {name: cells}
    places = {
        text: at for at, text in enumerate(t for t in dict.fromkeys(cells.flat) if t is not None)
    }
    encoded = [text.encode("utf-8", "surrogatepass") for text in places]
    codes = np.array([places.get(text, -1) for text in cells.flat], np.int32)
    return {
        f"{name}.codes": codes.reshape(cells.shape),
        f"{name}.utf8": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}.ends": np.cumsum([len(text) for text in encoded], dtype=np.int64),
    }


def _unpacked(name: str, arrays: dict[str, Array]) -> Array:
    if name in arrays:
        return arrays[name]
    content, ends = arrays[f"{name}.utf8"].tobytes(), arrays[f"{name}.ends"].tolist()
    texts = [
        content[a:b].decode("utf-8", "surrogatepass")
        for a, b in zip([0, *ends], ends, strict=False)
    ]
    return np.asarray(np.array([*texts, None], object)[arrays[f"{name}.codes"]])


def write(contents: Contents, file: IO[bytes]) -> None:
    encoder, numbers = contents.encoder, contents.values.numbers
    description = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "options": _by_key(_OPTIONS, contents.options),
        "layout": _by_key(_LAYOUT, contents.layout),
        "columns": [_by_key(_COLUMN, column) for column in encoder.schema.columns],
        "encoder": _by_key(_ENCODER, encoder),
        "documents": stored_documents.description_of(encoder.documents),
        "id_column": contents.id_column,
        "tags": contents.tag_names,
        "rows_read": contents.rows_read,
        "least_spread": contents.least_spread,
        "history": contents.history,
    }
    optional = _by_key(_ENCODER_ARRAYS, encoder) | {"held_out_scores": contents.held_out_scores}
    optional |= stored_documents.arrays_of(encoder.documents, contents.values)
    learned = {} if encoder.learned is None else encoder.learned.to_arrays()
    arrays = {
        **{name: array for name, array in optional.items() if array is not None},
        **{_LEARNED + name: array for name, array in learned.items()},
        **(
            {f"numbers.{part}": getattr(numbers, part) for part in _SPARSE_PARTS}
            if encoder.schema.is_sparse
            else {"numbers": numbers}
        ),
        **_packed("texts", contents.values.texts),
        **_packed("classes", contents.classes),
        "labels": contents.class_indices,
        **_packed("ids", contents.ids),
    }
    if contents.values.documents is not None:
        arrays |= _packed("documents", contents.values.documents)
    for at, cells in enumerate(contents.rows.whole.tags.values()):
        arrays |= _packed(f"tags.{at}", cells)
    # A ZipInfo carries no time of day, so one model always gives the same bytes.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(description, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), allow_pickle=False)


def _check_shapes(contents: Contents) -> None:
    """Refuse arrays that do not fit each other, since kernels check no bounds."""
    encoder, stored, rows = contents.encoder, contents.rows.whole, len(contents.class_indices)
    values = stored.values
    count = encoder.schema.number_count
    indicators, components = (
        getattr(each, "shape", ()) for each in (encoder.indicated, encoder.origin)
    )
    expected = {
        **dict.fromkeys(("fill", "centre", "spread"), (count,)),
        "indicator_sizes": indicators,
        "axes": (len(encoder.owners), *components),
        "importance": (len(encoder.schema.columns) or count,),
    }
    fits = [
        values.numbers.shape == (rows, count),
        values.texts.shape == (rows, len(encoder.schema.textual)),
        all(each.shape == (rows,) for each in (stored.ids, *stored.tags.values())),
        np.array_equal(np.unique(contents.class_indices), np.arange(len(contents.classes))),
        not pd.isna(contents.classes).any(),
        contents.classes.dtype == np.float64 or not contents.options.is_regression,
        all(
            getattr(encoder, n) is None or getattr(encoder, n).shape == s
            for n, s in expected.items()
        ),
        not indicators or set(encoder.owners[count : count + indicators[0]]) <= set(range(count)),
        (encoder.axes is None) == (encoder.origin is None),
        contents.held_out_scores is None or contents.held_out_scores.ndim == 1,
    ]
    if not all(fits):
        raise ValueError("its arrays do not fit each other")
    if encoder.schema.is_sparse:
        values.numbers.check_format()


def _with_learned_map(encoder: Encoder, arrays: dict[str, Array]) -> Encoder:
    own = {key.removeprefix(_LEARNED): arrays[key] for key in arrays if key.startswith(_LEARNED)}
    learned = LearnedMap.from_arrays(own, len(encoder.owners)) if own else None
    return dataclasses.replace(encoder, learned=learned)


def _contents(description: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    if description["version"] == 1:
        description |= {key: new | description[key] for key, new in _NEW_IN_VERSION_2.items()}
    layout = Layout(**_by_attribute(_LAYOUT, description["layout"]))
    columns = (Column(**_by_attribute(_COLUMN, column)) for column in description["columns"])
    schema = Schema(tuple(columns), layout.width, "numbers" not in arrays)
    steps: dict[str, Any] = {name: arrays.get(key) for key, name in _ENCODER_ARRAYS.items()}
    numbers = arrays.get("numbers")
    if numbers is None:
        parts = tuple(arrays[f"numbers.{part}"] for part in _SPARSE_PARTS)
        numbers = scipy.sparse.csr_matrix(parts, shape=(len(arrays["labels"]), layout.width))
    steps |= _by_attribute(_ENCODER, description["encoder"])
    values, names = Values(numbers, _unpacked("texts", arrays)), description.get("tags", ())
    if schema.documents:
        cells = _unpacked("documents", arrays)
        described = description["documents"]
        steps["documents"], vectors = stored_documents.restored(described, arrays, schema, cells)
        values = values._replace(documents=cells, vectors=vectors)
    tags = {name: _unpacked(f"tags.{at}", arrays) for at, name in enumerate(names)}
    contents = Contents(
        layout,
        _with_learned_map(Encoder(schema, image_shape=layout.image_shape, **steps), arrays),
        Options(**_by_attribute(_OPTIONS, description["options"])),
        Spliced.of(StoredRows(values, _unpacked("ids", arrays), tags)),
        _unpacked("classes", arrays),
        arrays["labels"].astype(np.int32),
        description["id_column"],
        int(description["rows_read"]),
        {key: description["history"][key] for key in _HISTORY},
        arrays.get("held_out_scores"),
        float(description.get("least_spread", 0)),
    )
    _check_shapes(contents)
    return contents


class _RefusalError(Exception):
    """The file is whole, but not one to open."""


def _read(archive: zipfile.ZipFile) -> Contents:
    if DESCRIPTION not in archive.namelist():
        raise _RefusalError("is not a Tonari model. Make one with tonari train.")
    sizes = [member.file_size for member in archive.infolist()]
    limits.check("it", sum(sizes), limits.BYTES, "bytes when unpacked")
    size = archive.getinfo(DESCRIPTION).file_size
    limits.check("its description", size, MAX_DESCRIPTION_BYTES, "bytes")
    description = json.loads(archive.read(DESCRIPTION))
    if description["format"] != FORMAT:
        raise _RefusalError("is not a Tonari model. Make one with tonari train.")
    if description["version"] > VERSION:
        raise _RefusalError(
            f"has format version {description['version']}, from a newer Tonari, and this one reads "
            f"up to version {VERSION}. Upgrade Tonari."
        )
    arrays = {
        name.removesuffix(".npy"): StoredArray(name, functools.partial(archive.open, name)).whole()
        for name in archive.namelist()
        if name != DESCRIPTION
    }
    return _contents(description, arrays)


def read(file: IO[bytes], name: object) -> Contents:
    if file.read(2) != b"PK":
        raise ValueError(f"{name} is not a Tonari model. Make one with tonari train.")
    faults = ValueError, LookupError, TypeError, AttributeError, RuntimeError
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(archive)
    except _RefusalError as refusal:
        raise ValueError(f"{name} {refusal}") from None
    except (*DAMAGE, *faults) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"{name} is damaged or cut short ({cause}). Copy it again, or train again."
        ) from None


def read_file(path: str | os.PathLike[str]) -> Contents:
    with reading(path), Path(path).open("rb") as file:
        return read(file, path)
