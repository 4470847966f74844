"""From a batch of a table's cells to its features and labels, and the layout that they had."""

import contextlib
import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.blocks import Block, Table
from tonari.data.cells import NUMBER_SUFFIX, TOP_CELLS, Cells, as_typed
from tonari.data.inference.columns import ColumnReader
from tonari.data.inference.labels import LabelReader
from tonari.data.inference.numerals import parse_numeral
from tonari.data.inference.totals import Totals
from tonari.data.names import abridged
from tonari.data.roles import Roles
from tonari.data.rows import EDITION, Layout, Request


class Converted(NamedTuple):
    features: dict[str, Array]
    labels: Array | None
    kept: dict[str, Array]


def _without(cells: Cells, is_left_out: Array) -> Cells:
    return cells[~is_left_out] if isinstance(cells, np.ndarray) else cells.filter(~is_left_out)


class Converter:
    """Converts a table's batches in order, and leaves out its totals."""

    def __init__(self, table: Table, roles: Roles, request: Request) -> None:
        self._table, self._roles, self._request = table, roles, request
        self.readers = {at: self._reader(name, at) for name, at in roles.features.items()}
        at = roles.label
        self._labels = None if at is None else LabelReader(roles.names[at], at, table, request)
        self._label_decimal: str | None = None
        self._unit_columns: dict[str, str] = dict(request.like.unit_columns) if request.like else {}
        self._totals = Totals() if table.is_laid_out or request.is_labelled else None
        self._is_first = True

    def _reader(self, name: str, at: int) -> ColumnReader:
        return ColumnReader(name, at, self._table, self._request)

    def _label_numbers(self, cells: Cells, lines: Array) -> Array | None:
        """The labels as numbers, if they are, since only they may be summed in a total."""
        if not isinstance(cells, np.ndarray):
            top = [text for text in cells[:TOP_CELLS].to_pylist() if text]
            if not top or not any(map(parse_numeral, top)):
                return None
            if any(text.endswith(NUMBER_SUFFIX) for text in top):
                self._label_decimal = "."
        with contextlib.suppress(ValueError):
            like = self._request.like and self._request.like.of_label
            request = Request(self._request.options, like=like)
            reader = ColumnReader(like.columns[0] if like else "", -1, self._table, request)
            if (values := reader.read(cells, lines)).dtype == np.float64:
                self._label_decimal = self._label_decimal or reader.quantities.mark.value
                return values
        return None

    def _find_totals(self, columns: dict[int, Array], lines: Array, is_last: bool) -> Array | None:
        """Whether each row is to be left out as a total, or None if none is."""
        table = self._table
        if not (self._totals and columns):
            return None
        if not (is_total := self._totals.among(columns, is_last=is_last)).any():
            return None
        noun = table.row_word + "s" * (int(is_total.sum()) > 1)
        rows = f"{noun} {abridged(lines[is_total], 6)} of {table.name}"
        if table.is_in_memory:  # the caller may have other values for each row
            table.say("likely-totals", f"The sums of other rows are in {rows}. Drop any totals.")
            return None
        table.say("skipped-totals", f"Skipped {rows}, as the total of other rows.")
        return is_total

    def convert(self, block: Block, *, is_last: bool) -> Converted:
        """Convert a batch. The block is emptied, so that its text is freed on the way."""
        cells, lines, label_at = block.cells, block.lines, self._roles.label
        kept = {name: as_typed(cells[at]) for name, at in self._roles.kept.items()}
        labels, of_labels = None, {}
        if self._labels and label_at is not None:
            labels, numbers = (
                self._labels.read(cells[label_at]),
                self._label_numbers(cells[label_at], lines),
            )
            of_labels = {label_at: labels if numbers is None else numbers}
        # A total's name among numbers or dates sways how they are read, so those are read again.
        columns, unsettled, errors = {}, {}, {}
        for at, reader in self.readers.items():
            own = cells.pop(at)
            try:
                columns[at] = reader.read(own, lines)
            except ValueError as error:
                errors[at] = error
            if at in errors or not reader.was_plain:
                unsettled[at] = own
            if self._labels and at in columns:
                self._labels.learn_from(own, columns[at])
        is_total = self._find_totals(columns | of_labels, lines, is_last)
        if is_total is None and errors:
            raise next(iter(errors.values()))
        if is_total is not None:
            lines, labels = lines[~is_total], None if labels is None else labels[~is_total]
            kept = {name: values[~is_total] for name, values in kept.items()}
            columns = {at: values[~is_total] for at, values in columns.items()}
            for at, own in unsettled.items():
                if self._is_first:
                    self.readers[at] = self._reader(self.readers[at].name, at)
                columns[at] = self.readers[at].read(_without(own, is_total), lines)
        if self._labels and labels is not None:
            labels = self._labels.settled(labels, lines)
        self._is_first = False
        return Converted(self._features(columns), labels, kept)

    def _features(self, columns: dict[int, Array]) -> dict[str, Array]:
        """The columns by name, with one more for the units of each that mixes them."""
        like = self._request.like
        features: dict[str, Array] = {}
        for at, reader in self.readers.items():
            reader.messages.publish()
            values = columns.pop(at)
            if reader.name in features:  # units in a column apart, where some rows have them
                values = np.where(pd.isna(values), features[reader.name], values)
            features[reader.name] = values
            if reader.kind == "number" and reader.quantities.is_mixed:
                units = reader.quantities.cell_units
                units = np.full(len(values), None) if units is None else units
                features[self._unit_column(reader.name)] = units
        if like and like.unit_columns:
            return {name: features[name] for name in like.kinds}
        return features

    def _unit_column(self, source: str) -> str:
        name = next((name for name, own in self._unit_columns.items() if own == source), None)
        if name is None:
            name = f"{source} (unit)"
            while name in self._roles.names:
                name += "'"
            self._unit_columns[name] = source
        return name

    def layout(self, features: dict[str, Array]) -> Layout:
        """How the table was read, so that later ones can be read to match."""
        table, roles, like = self._table, self._roles, self._request.like
        label = None if roles.label is None else roles.names[roles.label]
        label = like.label if like else label
        of_label = {label: self._label_decimal} if label and self._label_decimal else {}
        if like:
            return (
                dataclasses.replace(like, decimals={**like.decimals, **of_label})
                if of_label
                else like
            )
        readers = self.readers.values()
        kinds = {reader.name: reader.kind or "text" for reader in readers}
        numeric = {reader.name: reader.quantities for reader in readers if reader.kind == "number"}
        marks = {name: each.mark.value for name, each in numeric.items()} | of_label
        bounds = {name: each.fraction_bound(features[name]) for name, each in numeric.items()}
        not_missing = {reader.name: reader.not_missing for reader in readers}
        if label and self._labels:
            not_missing[label] = self._labels.doubtful_classes
        return Layout(
            kinds={name: kinds.get(name, "text") for name in features},
            columns=tuple(roles.names),
            label=label,
            has_header=table.has_header,
            units={name: each.unit for name, each in numeric.items() if each.unit},
            decimal=table.decimal,
            date_order=next((reader.date_order for reader in readers if reader.date_order), None),
            not_missing={name: values for name, values in not_missing.items() if values},
            edition=EDITION,
            decimals={
                name: mark for name, mark in marks.items() if mark not in (None, table.decimal)
            },
            fractions={name: bound for name, bound in bounds.items() if bound},
            accounts=tuple(name for name, each in numeric.items() if each.is_account),
            unit_columns=dict(self._unit_columns),
            languages=tuple(sorted({name for reader in readers for name in reader.languages})),
            missing_labels=tuple(sorted(self._labels.missing)) if self._labels else (),
        )
