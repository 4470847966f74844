"""What a model expects of new rows, and how it is set, as `tonari info` prints it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import counted, listed
from tonari._utils.option_fields import options_of
from tonari.data.cells import as_text
from tonari.encoding.schema import CATEGORICAL, Column, plain_number
from tonari.model.contents import Contents
from tonari.options.definitions import Options

SHOWN_CATEGORIES = 6


def _of_array(contents: Contents) -> dict[str, Any]:
    schema, numbers = contents.encoder.schema, contents.values.numbers
    cells = numbers.data if schema.is_sparse else numbers[~np.isnan(numbers)]
    shape = schema.image_shape and "×".join(map(str, schema.image_shape))
    ends = [plain_number(end(cells)) for end in (np.min, np.max) if cells.size]
    return {
        "name": f"1 to {schema.width:,}",
        "kind": f"images of {shape}" if shape else "sparse" if schema.is_sparse else "numbers",
        "missing": 0.0 if schema.is_sparse else 1 - cells.size / numbers.size,
        "range": ends,
        "values": " to ".join(map(as_text, ends)),
    }


def _of_numbers(contents: Contents, column: Column, cells: Array) -> dict[str, Any]:
    rows = () if np.isnan(cells).all() else (np.nanargmin(cells), np.nanargmax(cells))
    ends = [contents.encoder.shown(contents.values, int(row))[column.name] for row in rows]
    unit = contents.layout.units.get(column.name)
    text = " to ".join(map(as_text, ends)) + (f", in {unit}" if unit else "")
    return {"range": ends, "unit": unit, "values": text}


def _of_categories(cells: Array) -> dict[str, Any]:
    levels = pd.Series(cells).value_counts().index.tolist()
    text = f"{counted(len(levels), 'category', 'categories')}: {listed(levels, SHOWN_CATEGORIES)}"
    return {"categories": levels, "values": text}


def expected_columns(contents: Contents) -> Iterator[dict[str, Any]]:
    """Each column's kind, and the range or the categories, commonest first, that it has had."""
    schema, values = contents.encoder.schema, contents.values
    if schema.width:
        yield _of_array(contents)
        return
    by_position = [*schema.numeric, *schema.categorical, *schema.documents]
    missing = values.are_missing().mean(axis=0)
    for column in schema.columns:
        at, found = by_position.index(column), {"values": ""}
        if at < schema.number_count:
            found = _of_numbers(contents, column, values.numbers[:, at])
        elif column.kind == CATEGORICAL:
            found = _of_categories(values.categories[:, at - schema.number_count])
        yield {"name": column.name, "kind": column.kind, "missing": float(missing[at]), **found}


def _as_flag_value(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={as_text(weight)}" for name, weight in value.items())
    if isinstance(value, tuple):
        cells = ((":".join(filter(None, cost[:2])), as_text(cost[2])) for cost in value)
        return ",".join(map("=".join, cells))
    return as_text(value)


def settings(contents: Contents) -> dict[str, str]:
    """The stored options that are not at their default, as flags would give them."""
    return {
        name: _as_flag_value(value)
        for name, described in options_of(Options).items()
        if described.stored_as and described.group
        if (value := getattr(contents.options, name)) != getattr(Options, name)
        if name != "temperature" or contents.options.weights == "softmax"
    }
