"""The rows of one source or two as points, and the search among some of them."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table, is_zero_row, side_by_side, stacked
from tonari._utils.notices import Notices, counted
from tonari.cleaning.field_vectors import Field, vectors_of
from tonari.cleaning.fields import choose_fields, exact_keys
from tonari.cleaning.source import Source
from tonari.data.examples import Examples
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.options.definitions import Options
from tonari.search.searcher import Searcher
from tonari.training import features

NO_ROW = -1
MAX_GAIN = 1.25  # of a cosine from leaving out missing values; a few shared ones prove little


def equal_codes(table: Table, *, is_sorted: bool = False) -> Array:
    """A number for each row that equal rows share: by first appearance, or else by their bytes."""
    if scipy.sparse.issparse(table):
        table = table.sorted_indices()
        spans = map(slice, table.indptr[:-1], table.indptr[1:])
        spelt = [table.indices[at].tobytes() + table.data[at].tobytes() for at in spans]
    else:
        spelt = [row.tobytes() for row in table + 0]  # -0.0 + 0 is 0.0
    return np.asarray(pd.factorize(np.array(spelt, object), sort=is_sorted)[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class Points:
    vectors: Table
    metric: str  # "cosine" or "euclidean"
    options: Options
    keys: Array | None = None  # only rows with the same one are neighbors
    parts: Sequence[Table] = ()  # of records: each field's vectors, whose weighted sum these are
    weights: Array | None = None  # of those

    @functools.cached_property
    def is_blank(self) -> Array:
        """Whether each row has nothing to go by."""
        is_cosine = self.metric == "cosine"
        return is_zero_row(self.vectors) if is_cosine else np.zeros(self.vectors.shape[0], bool)

    @functools.cached_property
    def unrelated(self) -> float:
        """The distance of two rows that have nothing to do with each other."""
        if scipy.sparse.issparse(self.vectors):
            return 1.0
        variance = float(self.vectors.var(axis=0, dtype=np.float64).sum())
        if self.metric == "cosine":  # an encoder's vectors are all of one length, and share much
            return variance / (float(np.square(self.vectors).sum(axis=1).mean()) or 1) or 1.0
        return float(np.sqrt(2 * variance)) or 1.0

    def weighted(self, weights: Array) -> "Points":
        """Records whose fields count so much."""
        pairs = zip(self.parts, np.sqrt(weights), strict=True)
        vectors = functools.reduce(lambda a, b: a + b, (part * root for part, root in pairs))
        return dataclasses.replace(self, vectors=vectors, weights=weights)

    def in_shared_fields(self, rows: Array, distances: Array, others: Array) -> Array:
        """Neighbors' distances, with no part from fields in which one of the two has no value."""
        if self.weights is None:
            return distances
        own, theirs, shared = np.zeros((3, *others.shape))
        for part, weight in zip(self.parts, self.weights, strict=True):
            has_value = ~is_zero_row(part)
            in_own, in_theirs = weight * has_value[rows, None], has_value[others]
            own, theirs, shared = (
                own + in_own,
                theirs + weight * in_theirs,
                shared + in_own * in_theirs,
            )
        gain = np.minimum(np.sqrt(own * theirs) / np.maximum(shared, 1e-300), MAX_GAIN)
        return np.where(
            (others != NO_ROW) & (gain > 1), np.maximum(1 - (1 - distances) * gain, 0), distances
        )

    def first_equal(self, rows: Array) -> Array:
        """For each of some rising rows, the first among them that is equal to it."""
        codes = equal_codes(self.vectors[rows])
        if self.keys is not None:
            codes = pd.factorize(self.keys[rows] * len(rows) + codes)[0]
        return np.asarray(rows[np.unique(codes, return_index=True)[1][codes]])

    @functools.cached_property
    def _searched(self) -> tuple[Table, float]:
        """The vectors with their keys, and a distance that only rows of two keys pass."""
        if self.keys is None:
            return self.vectors, np.inf
        if self.metric == "euclidean":
            step = 4.0 * float(np.linalg.norm(np.ptp(self.vectors.astype(float), axis=0))) + 1
            return np.column_stack([self.vectors, self.keys * step]), step / 2
        from sklearn.preprocessing import normalize

        # The key is 3/4 of the squared length, so the cosine is over 1/2 just where keys agree.
        rows = np.arange(len(self.keys))
        keys = scipy.sparse.csr_matrix((np.full(len(rows), 3**0.5), (rows, self.keys)))
        return side_by_side([normalize(self.vectors), keys]), 0.6

    def nearest(self, asked: Array, among: Array, k: int) -> tuple[Array, Array]:
        """The distances and rows of k neighbors. Where there are fewer, inf and `NO_ROW` follow.

        If `asked` is `among` itself, no row is its own neighbor.
        """
        distances, rows = np.full((len(asked), k), np.inf), np.full((len(asked), k), NO_ROW)
        if not (most := min(k, len(among) - (asked is among))) > 0 or not len(asked):
            return distances, rows
        vectors, limit = self._searched
        searching = self.options.changed(metric=self.metric).searching()
        if scipy.sparse.issparse(vectors):
            searching["device"] = "cpu"
        searcher = Searcher(vectors[among], copy=False, **searching)
        queries = searcher.checked_queries(None if asked is among else vectors[asked])
        found = searcher.nearest(queries, most)
        is_allowed = found.distances <= limit
        scale = 4 if self.keys is not None and self.metric == "cosine" else 1
        distances[:, :most] = np.where(is_allowed, scale * found.distances, np.inf)
        rows[:, :most] = np.where(is_allowed, among[found.indices], NO_ROW)
        return distances, rows


def _information(part: Table) -> float:
    """How much it says that two rows agree in a field, from how alike any two are."""
    if (count := int((~is_zero_row(part)).sum())) < 2:
        return 0.0
    return float(-np.log((np.square(part.sum(axis=0)).sum() + 1) / (count**2 + count)))


def prior_weights(parts: Sequence[Table]) -> Array:
    weights = np.array(list(map(_information, parts))) + 1e-3
    return np.asarray(weights / weights.sum())


def encoder_of(rows: Examples, options: Options, notices: Notices) -> tuple[Encoder, Values]:
    """An unscaled encoder of the columns that `train` would use, and the rows' values."""
    schema, _, _ = features.choose_columns(rows, options.changed(distance="plain"), notices)
    return features.fit_encoder(features.batch_of(rows, schema, options), schema, options, notices)


def _of_features(
    sources: Sequence[Source], fields: Sequence[Field], options: Options, notices: Notices
) -> Points:
    """Rows as `train` encodes them: arrays, images, tables of numbers and embedded texts."""
    rows, given = sources[0].rows, [source.rows.features for source in sources]
    if fields:
        names = [field.names[0] for field in fields]
        frames = (own[[field.names[at] for field in fields]] for at, own in enumerate(given))
        joined = pd.concat([frame.set_axis(names, axis=1) for frame in frames], ignore_index=True)
        kinds = {name: rows.layout.kinds[name] for name in names}
        texts = [name for name in names if kinds[name] == "text"]
        rows = dataclasses.replace(rows, layout=dataclasses.replace(rows.layout, kinds=kinds))
        options = options.changed(use=tuple(names), text=options.text or tuple(texts))
    else:
        joined = stacked(*given)
    ids = np.concatenate([source.rows.ids.astype(object) for source in sources])
    rows = dataclasses.replace(rows, features=joined, ids=ids, labels=np.zeros(len(ids)))
    encoder, values = encoder_of(rows, options, notices)
    schema = encoder.schema
    if fields:
        encoder = encoder.with_each(lambda each: each.scaled(values, "standard"))
    if encoder.documents and not schema.is_all_documents:  # they count as much as all the rest
        encoder = encoder.with_documents(weight=(2 * schema.documents_start) ** 0.5)
    vectors = encoder.encode(values, options.jobs)
    is_cosine = schema.is_all_documents or scipy.sparse.issparse(vectors)
    return Points(vectors=vectors, metric="cosine" if is_cosine else "euclidean", options=options)


def _is_in_each(field: Field, sources: Sequence[Source]) -> bool:
    return all(
        own.cells[name].notna().any() for own, name in zip(sources, field.names, strict=True)
    )


def compared(
    sources: Sequence[Source],
    on: Sequence[str],
    exact: Sequence[str],
    options: Options,
    notices: Notices,
) -> tuple[list[Field], Points]:
    """The columns to compare, and the rows of all the sources as points, one after another."""
    if (on or exact) and not sources[0].columns:
        raise ValueError(f"--on and --exact name a table's columns, but {sources[0].name} is none.")
    fields = choose_fields(sources, on, options, notices) if sources[0].columns else []
    # A column that one table leaves empty could only blur the others.
    fields = [field for field in fields if _is_in_each(field, sources)] or fields
    if options.embed or all(field.is_plain for field in fields):
        points = _of_features(sources, fields, options, notices)
    else:
        parts = vectors_of(fields, len(sources[0]))
        points = Points(vectors=None, metric="cosine", options=options, parts=parts)
        points = points.weighted(prior_weights(parts))
    if blank := int(points.is_blank.sum()):
        notices.say("blank-rows", f"Found nothing to compare in {counted(blank, 'row')}.")
    return fields, dataclasses.replace(points, keys=exact_keys(exact, sources))
