"""The model file: a zip of one JSON description and plain arrays. See docs/model-file.md."""

import functools
import itertools
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy

from tonari import __version__
from tonari._utils.arrays import Array
from tonari._utils.file_access import Access
from tonari._utils.notices import Notice
from tonari._utils.option_fields import options_of
from tonari._utils.spliced_rows import Spliced
from tonari.data import limits
from tonari.data.files import DAMAGE, reading
from tonari.data.formats.npz import StoredArray
from tonari.data.rows import Layout
from tonari.encoding.columns.column_encoder import Batch, check_fit
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Column, Schema, Values
from tonari.model import migrations
from tonari.model.calibrator import Calibrator
from tonari.model.contents import Contents, History
from tonari.model.stored_rows import NO_ROWS, StoredRows
from tonari.options.definitions import Options
from tonari.targets import TARGETS
from tonari.targets.row_weights import RowWeights

FORMAT, VERSION = "tonari-model", 3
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
    "edition": "edition",
    "decimals": "decimals",
    "fractions": "fractions",
    "accounts": "accounts",
    "unit_columns": "unit_columns",
    "languages": "languages",
    "missing_labels": "missing_labels",
    "deep_range": "deep_range",
}
_ENCODER = "encoder."  # before the key of each of its arrays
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


def _unpacked(members: Mapping[str, Array]) -> dict[str, Array]:
    """A file's arrays, with each array of text whole again."""
    arrays = dict(members)
    for name in [key.removesuffix(".utf8") for key in members if key.endswith(".utf8")]:
        content, ends = arrays.pop(f"{name}.utf8").tobytes(), arrays.pop(f"{name}.ends").tolist()
        spans = itertools.pairwise([0, *ends])
        texts = [content[start:end].decode("utf-8", "surrogatepass") for start, end in spans]
        arrays[name] = np.array([*texts, None], object)[arrays.pop(f"{name}.codes")]
    return arrays


def write(contents: Contents, file: IO[bytes]) -> None:
    encoder, rows = contents.encoder, contents.rows.whole
    calibration = contents.calibrator.calibration
    steps, numbers = encoder.stored(), rows.values.numbers
    description = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "options": _by_key(_OPTIONS, contents.options),
        "layout": _by_key(_LAYOUT, contents.layout),
        "columns": [column._asdict() for column in encoder.schema.columns],
        "encoder": {key: v for key, v in steps.items() if not isinstance(v, np.ndarray)},
        "id_column": contents.id_column,
        "tags": contents.tag_names,
        "rows_read": contents.rows_read,
        "least_spread": calibration.least_spread if calibration else 0.0,
        "rows_changed": contents.calibrator.changed,
        "asked": contents.asked,
        "history": contents.history.to_dict(),
    }
    arrays = {
        **{_ENCODER + key: v for key, v in steps.items() if isinstance(v, np.ndarray)},
        **(
            {f"numbers.{part}": getattr(numbers, part) for part in _SPARSE_PARTS}
            if encoder.schema.is_sparse
            else {"numbers": numbers}
        ),
        "categories": rows.values.categories,
        "documents": rows.values.documents,
        # TF-IDF vectors are large, and can be made again to the bit.
        "vectors": rows.values.vectors if encoder.checkpoint else None,
        **contents.target.stored(),
        "weights": contents.target.weights.given,
        "ids": rows.ids,
        **{f"tags.{at}": cells for at, cells in enumerate(rows.tags.values())},
        "corrections": contents.corrections if len(contents.corrections) else None,
        "groups": contents.groups,
        **contents.calibrator.stored(),
    }
    # A ZipInfo carries no time of day, so one model always gives the same bytes.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(description, indent=1))
        for key, cells in arrays.items():
            for name, array in ({} if cells is None else _packed(key, cells)).items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(
                        member, np.ascontiguousarray(array), allow_pickle=False
                    )


def _rows(encoder: Encoder, tag_names: list[str], arrays: dict[str, Array]) -> StoredRows:
    schema, ids, count = encoder.schema, arrays["ids"], len(arrays["labels"])
    if (numbers := arrays.get("numbers")) is None:
        parts = tuple(arrays[f"numbers.{part}"] for part in _SPARSE_PARTS)
        numbers = scipy.sparse.csr_matrix(parts, shape=(count, schema.width))
        numbers.check_format()
    tags = {name: arrays[f"tags.{at}"] for at, name in enumerate(tag_names)}
    batch = Batch(Values(numbers, arrays["categories"]), ids)
    check_fit(
        numbers.shape == (count, schema.number_count),
        batch.values.categories.shape == (count, len(schema.categorical)),
        *(each.shape == (count,) for each in (ids, *tags.values())),
    )
    if encoder.documents:
        check_fit((documents := arrays["documents"]).shape == (count, len(schema.documents)))
        batch.values = batch.values._replace(documents=documents, vectors=arrays.get("vectors"))
        encoder.documents.accept(batch)
    return StoredRows(batch.values, ids, tags)


def _contents(description: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    migrations.upgrade(description, arrays)
    layout = Layout(**_by_attribute(_LAYOUT, description["layout"]))
    columns = tuple(Column(**column) for column in description["columns"])
    schema = Schema(columns, layout.width, "numbers" not in arrays, layout.image_shape)
    steps = {key.removeprefix(_ENCODER): arrays[key] for key in arrays if key.startswith(_ENCODER)}
    encoder = Encoder.restored(schema, description["encoder"] | steps)
    options = Options(**_by_attribute(_OPTIONS, description["options"]))
    history, groups, count = description["history"], arrays.get("groups"), len(arrays["labels"])
    history["warnings"] = list(map(Notice, history.pop("warning_codes"), history["warnings"]))
    weights = arrays.get("weights")
    check_fit(weights is None or (weights.shape == arrays["labels"].shape and (weights > 0).all()))
    corrections = arrays.get("corrections", NO_ROWS)
    check_fit(
        groups is None or groups.shape == (count,),
        corrections.ndim == 1 and corrections.dtype.kind == "i",
        ((corrections >= 0) & (corrections < count)).all(),
    )
    return Contents(
        layout=layout,
        encoder=encoder,
        options=options,
        rows=Spliced.of(_rows(encoder, description["tags"], arrays)),
        target=TARGETS[options.task].restored(arrays).weighted(RowWeights(weights)),
        id_column=description["id_column"],
        rows_read=int(description["rows_read"]),
        history=History(**history),
        written_by=description["written_by"],
        corrections=corrections,
        asked=dict(description["asked"]),
        calibrator=Calibrator.restored(description | arrays, count, len(encoder.owners)),
        groups=groups,
    )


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
    return _contents(description, _unpacked(arrays))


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
        return read(file, path).changed(access=Access.of(path))
