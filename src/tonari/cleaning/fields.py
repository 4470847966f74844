"""Chooses the columns by which records are compared, in one table or across two."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, listed
from tonari.cleaning.field_vectors import Field, words_of
from tonari.cleaning.source import Source
from tonari.data.cells import as_text
from tonari.data.names import abridged
from tonari.encoding.schema import days_of
from tonari.encoding.survey import is_named_as_id, why_useless
from tonari.model.tags import as_tags
from tonari.options.definitions import Options

MIN_CODE, MIN_CODE_SHARE = 1000, 0.9  # whole numbers that are mostly this long may be mistyped


def paired(given: str, flag: str, sources: Sequence[Source]) -> tuple[str, ...]:
    """Each table's name for a column that a user wrote as NAME, or as LEFT=RIGHT."""
    is_pair = len(sources) == 2 and "=" in given and not sources[0].own([given])
    names = given.split("=", 1) if is_pair else [given] * len(sources)
    return tuple(source.column(name, flag) for source, name in zip(sources, names, strict=True))


def _texts(source: Source, name: str) -> Array:
    cells = source.cells[name]
    if cells.dtype.kind == "M":
        return as_tags(cells.to_numpy())
    return np.where(cells.isna(), np.array(None), as_tags(source.typed[name]))


def _field(names: tuple[str, ...], sources: Sequence[Source], options: Options) -> Field:
    own = list(zip(sources, names, strict=True))
    cells = [source.cells[name] for source, name in own]
    kinds = {each.dtype.kind for each in cells if each.notna().any()}
    is_spelt = any(name in source.own((*options.text, *options.category)) for source, name in own)
    numbers, is_code = None, True
    if kinds in ({"f"}, {"M"}) and not is_spelt:
        numbers = np.concatenate(
            [days_of(c.to_numpy()) if c.dtype.kind == "M" else c.to_numpy(float) for c in cells]
        )
        known = numbers[~np.isnan(numbers)]
        is_long = (known >= MIN_CODE).mean() >= MIN_CODE_SHARE or kinds == {"M"}
        is_code = bool(is_long and (known == known.round()).all())
    texts = np.concatenate([_texts(*each) for each in own]) if is_code else None
    return Field(names, texts, numbers)


def _numbers_its_rows(names: tuple[str, ...], sources: Sequence[Source]) -> bool:
    """Whether a column counts the rows, or is an ID that no two of them share."""
    cells = [source.cells[name] for source, name in zip(sources, names, strict=True)]
    if not all(each.is_unique and each.notna().all() for each in cells):
        return False
    is_named = all(map(is_named_as_id, names))
    if is_named and pd.concat(cells).is_unique:
        return True
    return all(
        each.dtype.kind == "f"
        and (each == each.round()).all()
        and np.ptp(each) < 2 * len(each)
        and (is_named or why_useless(name, each) == "ID-like")
        for name, each in zip(names, cells, strict=True)
    )


def choose_fields(
    sources: Sequence[Source], on: Sequence[str], options: Options, notices: Notices
) -> list[Field]:
    """The columns that `on` names, or else all that the tables share, less their own IDs."""
    first, last = sources[0], sources[-1]
    chosen = list(dict.fromkeys(paired(given, "--on", sources) for given in on))
    for source, name in (each for names in chosen for each in zip(sources, names, strict=True)):
        if name not in source.columns:
            raise ValueError(f"--on names {listed([name])}, which --id or --drop sets aside.")
    if not on:
        shared = (
            (name, other)[: len(sources)]
            for name in first.columns
            for other in last.own([name])
            if other in last.columns
        )
        forced, dropped = first.own((*options.use, *options.text, *options.category)), []
        for names in shared:
            if names[0] not in forced and _numbers_its_rows(names, sources):
                dropped.append(names[0])
            else:
                chosen.append(names)
        if dropped:
            text = f"Dropped the ID-like columns {listed(dropped)}. To compare one, give --use."
            notices.say("dropped-columns", text)
        lone = [n for own in sources for n in own.columns if not all(s.own([n]) for s in sources)]
        if lone and chosen:
            text = f"Only one table has {listed(lone)}. To compare such columns, use --on."
            notices.say("unpaired-columns", text)
    if not chosen:
        have = " ".join(f"In {own.name}: {abridged(own.columns)}." for own in sources)
        raise ValueError(f"No column is left to compare. Name one with --on LEFT=RIGHT. {have}")
    return [_field(names, sources, options) for names in chosen]


def _spelling(text: str) -> str:
    return " ".join(words_of(text))


def codes_of(field: Field) -> Array:
    """A number for each cell, which is shared but for case and punctuation; -1 if it is missing."""
    if field.numbers is not None:
        return np.asarray(pd.factorize(field.numbers)[0])
    codes, distinct = pd.factorize(field.texts)
    spelt = np.array([_spelling(as_text(text)) for text in distinct], object)
    return np.asarray(np.append(pd.factorize(spelt)[0], -1)[codes])


def exact_keys(exact: Sequence[str], sources: Sequence[Source]) -> Array | None:
    """A number for each row, which those share that agree in all the `--exact` columns."""
    columns = [
        codes_of(_field(paired(given, "--exact", sources), sources, Options())) for given in exact
    ]
    return (
        np.unique(np.transpose(columns), axis=0, return_inverse=True)[1].ravel() if exact else None
    )


def differing(fields: Sequence[Field], rows: Array, others: Array) -> Array:
    """For pairs of rows, the names of the columns in which both have a value, and not the same."""
    found = np.full(len(rows), "", object)
    for field in fields:
        codes = codes_of(field)
        is_apart = (codes[rows] != codes[others]) & (codes[rows] >= 0) & (codes[others] >= 0)
        found[is_apart] += f", {field.names[0]}"
    return np.array([names[2:] for names in found], object)
