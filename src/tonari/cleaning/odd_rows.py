"""Ranks rows by how far they lie from their neighbors, near ones and far ones."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table, dense, sample_of, side_by_side
from tonari._utils.notices import Notices, counted
from tonari._utils.workers import spans
from tonari.cleaning import findings
from tonari.cleaning.points import encoder_of, equal_codes
from tonari.cleaning.source import Source, read_source, read_sources
from tonari.data.rows import Layout
from tonari.encoding.columns.column_encoder import ColumnEncoder
from tonari.encoding.columns.number_columns import NumberColumns
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.encoding.survey import why_useless
from tonari.options.definitions import Options
from tonari.search.engine import SearchResult
from tonari.search.searcher import Searcher
from tonari.training import features

NEAR_K = 5
FAR_SHARES = (1 / 20, 1 / 4)  # of the rows. A clump of fewer cannot hide among itself.
FAR_SAMPLE = 1000
SHOWN_NEIGHBORS = 10  # of each scale, whose mean a row is held against to name its odd columns
MAX_COLUMNS, MIN_COLUMN_PART = 3, 1 / 3  # of the oddest column's
CONSTANT_SPREAD = 0.01  # of a column's one value
MIN_ROWS = 3
MAX_CALIBRATION_ROWS = 5000
STEP_VALUES = 1 << 22


class Oddness(NamedTuple):
    distances: Array  # (rows, scales): to the k-th neighbor
    neighbors: Array  # (rows, scales, SHOWN_NEIGHBORS), spread over the first k


def _oddness(normal: Table, rows: Table, own: Array, searching: dict[str, Any]) -> Oddness:
    """`own` has, for each of the `rows`, the normal row that it is, or -1."""
    count, scales = normal.shape[0], 1 + len(FAR_SHARES)
    found = Oddness(
        np.empty((len(own), scales)), np.empty((len(own), scales, SHOWN_NEIGHBORS), int)
    )

    def search(among: Array, ks: dict[int, int]) -> None:
        def keep(positions: Array, result: SearchResult) -> None:
            others = among[result.indices]
            order = np.argsort(others == own[positions, None], axis=1, kind="stable")
            for scale, k in ks.items():
                ranks = order[:, np.linspace(0, k - 1, SHOWN_NEIGHBORS).round().astype(int)]
                last = np.take_along_axis(result.distances, ranks[:, -1:], 1)
                found.distances[positions, scale] = last[:, 0]
                found.neighbors[positions, scale] = np.take_along_axis(others, ranks, 1)

        searcher = Searcher(normal[among], copy=False, **searching)
        k = min(max(ks.values()) + 1, len(among))
        searcher.each_block(searcher.checked_queries(rows), k, 0.0, keep)

    near, sample = max(1, min(NEAR_K, count // 2)), np.sort(sample_of(count, FAR_SAMPLE))
    search(np.arange(count), {0: near})
    search(sample, {at: max(near, int(len(sample) * s)) for at, s in enumerate(FAR_SHARES, 1)})
    return found


def _row_codes(values: Values) -> Array:
    """A number for each row that equal rows share, and that the order of the rows does not move."""
    cells = [own for own in (values.categories, values.documents) if own is not None]
    codes = [pd.factorize(column, sort=True)[0] for own in cells for column in own.T]
    numbers = equal_codes(values.numbers, is_sorted=True)
    return np.asarray(np.unique(np.c_[numbers, *codes], axis=0, return_inverse=True)[1].ravel())


def _thinned(values: Values) -> tuple[Array, Array]:
    """Some rows, with no more duplicates each than is usual, and for every row its place there."""
    codes = _row_codes(values)
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    sizes = np.minimum(sizes, int(np.median(sizes)))
    return np.repeat(first, sizes), (sizes.cumsum() - sizes)[codes]


def _scaled(columns: ColumnEncoder, normal: Values) -> ColumnEncoder:
    """Scale numbers by their mean gap from the median, which one wild value moves little."""
    schema = columns.schema
    if not isinstance(columns, NumberColumns) or schema.image_shape or schema.is_sparse:
        return columns
    numbers = pd.DataFrame(np.sort(normal.numbers, axis=0), dtype=float)
    centre = numbers.median().fillna(0).to_numpy()
    spread = (numbers - centre).abs().mean().to_numpy() * np.sqrt(np.pi / 2)  # as for a Gaussian
    # Where all rows agree, any other value is far.
    least = CONSTANT_SPREAD * np.where(centre == 0, 1, np.abs(centre))
    return dataclasses.replace(columns, centre=centre, spread=np.where(spread > 0, spread, least))


def _rarity(normal: Array, cells: Array) -> Array:
    """A feature that puts a rare category far from the rest, as a rare number lies."""
    codes = pd.factorize(np.append(normal, cells), use_na_sentinel=False)[0]
    sizes = np.bincount(codes[: len(normal)], minlength=codes.max() + 1)
    surprise = -np.log(np.maximum(sizes, 0.5) / len(normal))[codes]
    return np.asarray(np.sqrt(2 * np.maximum(surprise - surprise[: len(normal)].mean() - 1, 0)))


def _featured(encoder: Encoder, normal: Values, rows: Values) -> tuple[Table, Table, Array]:
    """The features of both sets of rows, and the column that each feature is of."""
    encoder, count = encoder.with_each(lambda each: _scaled(each, normal)), normal.size
    both, owners = encoder.encode(normal.followed_by(rows)), encoder.owners
    if rarities := list(map(_rarity, normal.categories.T, rows.categories.T)):
        both = side_by_side([both, np.transpose(rarities)])
        owners = np.append(owners, encoder.schema.number_count + np.arange(len(rarities)))
    return both[:count], both[count:], owners


def _odd_columns(normal: Table, rows: Table, neighbors: Array, owners: Array) -> Array:
    """(rows, MAX_COLUMNS): the columns in which each row is farthest from its neighbors, or -1."""
    by_column = scipy.sparse.csr_matrix((np.ones(len(owners)), (np.arange(len(owners)), owners)))
    width = by_column.shape[1] if scipy.sparse.issparse(rows) else len(owners)
    found = []
    for span in spans(len(neighbors), 1 + STEP_VALUES // width):
        gaps = rows[span] - sum(normal[each] / SHOWN_NEIGHBORS for each in neighbors[span].T)
        parts = dense((gaps.power(2) if scipy.sparse.issparse(gaps) else gaps**2) @ by_column)
        order = np.argsort(-parts, axis=1, kind="stable")[:, :MAX_COLUMNS]
        parts = np.take_along_axis(parts, order, 1)
        found.append(np.where(parts > MIN_COLUMN_PART * parts[:, :1] + 1e-12, order, -1))
    return np.vstack(found)


def _encoded(source: Source, options: Options, notices: Notices) -> tuple[Encoder, Values]:
    """A column with one value is kept, since a new row with another is odd indeed."""
    rows = source.rows
    constant = [
        name
        for name in source.columns
        if why_useless(name, rows.features[name]) == "constant"
        and rows.features[name].notna().any()
    ]
    return encoder_of(rows, options.changed(use=(*options.use, *constant)), notices)


def _new_values(
    data: Any,
    encoder: Encoder,
    layout: Layout,
    options: Options,
    keep: Sequence[str],
    notices: Notices,
) -> tuple[Source, Values]:
    """Read rows as the reference rows were."""
    kinds = {name: layout.kinds[name] for name, _ in encoder.schema.columns}
    kinds |= {name: "text" for name, _ in encoder.schema.categorical}
    like = dataclasses.replace(layout, kinds=kinds)
    source = read_source(data, options, notices, like=like, keep=keep)
    values = encoder.accept(batch := features.batch_of(source.rows, encoder.schema, options))
    notices.add(*batch.remarks.values())
    return source, values


def _scores(
    encoder: Encoder, normal: Values, rows: Values, options: Options
) -> tuple[Array, Array]:
    """Each row's score and odd columns. If `rows` is `normal`, none is its own neighbor."""
    schema, (kept, own) = encoder.schema, _thinned(normal)
    known, asked, owners = _featured(encoder, normal.take(kept), rows)
    searching = options.searching()
    searching["metric"] = "cosine" if schema.is_all_documents else "euclidean"
    found = _oddness(known, asked, own if rows is normal else np.full(rows.size, -1), searching)
    some = np.sort(sample_of(len(kept), FAR_SAMPLE))
    usual = (
        found.distances[kept[some]]
        if rows is normal
        else _oddness(known, known[some], some, searching).distances
    )
    median, mean = np.median(usual, axis=0), usual.mean(axis=0)
    ratios = found.distances / np.where(median > 0, median, np.where(mean > 0, mean, 1.0))
    columns = np.full(rows.size, "", object)
    if not (schema.image_shape or schema.is_sparse):
        neighbors = found.neighbors[np.arange(rows.size), ratios.argmax(axis=1)]
        odd = _odd_columns(known, asked, neighbors, owners).tolist()
        columns[:] = [", ".join(schema.name_of(at) for at in each if at >= 0) for each in odd]
    return ratios.max(axis=1), columns


def outliers(data: Any, options: Options, *, reference: Any, keep: Sequence[str]) -> pd.DataFrame:
    """The table of `tonari.find_outliers`."""
    notices, has_reference = Notices(), reference is not None
    given, kept = (reference, ()) if has_reference else (data, keep)
    (source,) = read_sources([given], options, kept, notices, is_reference=has_reference)
    if len(source) < (least := MIN_ROWS * (1 + has_reference)):
        count = counted(len(source), "row")
        raise ValueError(f"Outliers take {least} rows to go by, but {source.name} has {count}.")
    encoder, normal = _encoded(source, options, notices)
    rows = normal
    if has_reference:
        source, rows = _new_values(data, encoder, source.rows.layout, options, keep, notices)
        # Some normal rows are judged as new ones are, which shows what scores are usual.
        order = np.argsort(_row_codes(normal), kind="stable")[sample_of(normal.size, normal.size)]
        held, rest = np.split(order, [min(normal.size // 2, MAX_CALIBRATION_ROWS)])
        rows, normal = rows.followed_by(normal.take(held)), normal.take(rest)
    scores, columns = _scores(encoder, normal, rows, options)
    order, usual = np.argsort(-scores[: len(source)], kind="stable"), np.sort(scores[len(source) :])
    answers = {
        "id": source.rows.ids[order],
        "score": scores[order],
        "rank": 1 + np.arange(len(source)),
        "columns": columns[order],
    }
    if has_reference:
        answers["p_value"] = 1 - usual.searchsorted(scores[order]) / (1 + len(usual))
    values = findings.shown(source, (*(name for name, _ in encoder.schema.columns), *keep), order)
    return findings.as_frame(answers, values, notices, rows=len(source)).set_axis(order)
