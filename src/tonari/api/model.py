"""The trained model."""

import functools
import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.atomic_files import replacing
from tonari._utils.checks import check_fraction
from tonari._utils.file_access import OPEN, PRIVATE
from tonari._utils.notices import Notice, Notices, codes_of
from tonari._utils.option_fields import options_of
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import TEXT
from tonari.model import changes, drift, storage
from tonari.model.contents import Contents
from tonari.model.explanations import Explanation
from tonari.model.matching_predictor import restricted
from tonari.model.predictor import Predictor
from tonari.options.definitions import Options
from tonari.options.keywords import for_python
from tonari.targets.target import Coverage
from tonari.voting.decider import Decisions
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import DEFAULT_COVERAGE

MAX_IMPORTANT_COLUMNS = 20

Where: TypeAlias = Mapping[str, Any] | None
Same: TypeAlias = str | Sequence[str] | None


class Model:
    """An encoder and a k-NN classifier or regressor. Get one from `tonari.train` or `tonari.load`.

    Its methods take a DataFrame, whose columns match by name; one row as a dict; an array; the path
    of a file; or a list of texts, if that is the only column. With `where={"shop": "Kyoto"}`, only
    training rows with that tag vote; a list allows any of its values. With `same="shop"`, only
    those vote that have each row's own. A change gives a new model, and leaves this one as it is.

    Attributes
    ----------
    classes : array of the labels, in the order of `predict_proba`'s columns; empty for numbers
    ids : array with each training row's ID; `decide(rows).indices` are positions in it
    warnings : list of str, reasons to doubt the model; each has a stable `code`
    notices : list of str, what training assumed or left out; these are not saved

    Examples
    --------
    >>> import pandas as pd, tonari
    >>> fruit = pd.DataFrame({"grams": [5, 7, 150, 170], "kind": ["grape"] * 2 + ["apple"] * 2})
    >>> model = tonari.train(fruit, "kind", k=1)
    >>> model.explain({"grams": 155})[0].summary
    "The most similar row is 'apple'."
    """

    def __init__(self, predictor: Predictor, notices: Iterable[Notice] = ()) -> None:
        if not isinstance(predictor, Predictor):
            raise ValueError("Get a Model from tonari.train(data) or tonari.load(path).")
        self._predictor, self._contents = predictor, predictor.contents
        self.classes = self._contents.target.classes
        self.warnings: list[Notice] = self._contents.history.warnings
        self.notices = list(notices)

    @functools.cached_property
    def ids(self) -> Array:
        """Each training row's ID."""
        return self._contents.ids

    @for_python
    def predict(self, rows: Any, *, where: Where = None, same: Same = None) -> Array:
        """Each row's label, as it was typed in training, or the reject label: (rows,).

        A model of numbers gives floats, with NaN for a reject.
        """
        return self._predictor.vote.predict(
            self._neighbors(rows, self._restricted(rows, where, same))
        )

    @for_python
    def predict_proba(self, rows: Any, *, where: Where = None, same: Same = None) -> Array:
        """Each class's probability: (rows, classes)."""
        return self._predictor.vote.probabilities(
            self._neighbors(rows, self._restricted(rows, where, same))
        )

    @for_python
    def predict_set(
        self, rows: Any, coverage: float | None = None, *, where: Where = None, same: Same = None
    ) -> list[list[Any]]:
        """For each row, a set of labels that holds the true one with probability `coverage`.

        The rate holds over new rows that are like the training rows, not for each class or row.

        Parameters
        ----------
        rows, where : as for `predict`
        coverage : float, optional
            Between 0 and 1. By default that of training, or else 0.9.

        Returns
        -------
        A list of labels for each row, the most probable first. It may be empty, where the model is
        right more often than `coverage` asks.

        Examples
        --------
        >>> import tonari
        >>> X, y = tonari.datasets.two_gaussians().sample(2000, random_state=0)
        >>> tonari.train(X, y).predict_set([[-3], [0]], coverage=0.95)[0]
        [0]
        """
        asked = self._coverage(coverage, predictor := self._restricted(rows, where, same))
        features = predictor.encode(values := predictor.intake.values(rows))
        sets = predictor.vote.sets(features, predictor.neighbors(values, features), asked)
        return [self.classes[members].tolist() for members in sets]

    @for_python
    def predict_interval(
        self, rows: Any, coverage: float | None = None, *, where: Where = None, same: Same = None
    ) -> Array:
        """For each row, an interval that holds the true number with probability `coverage`.

        It is wider where the neighbors disagree. The parameters are those of `predict_set`.

        Returns
        -------
        float64 array of shape (rows, 2), with the lower and upper ends; NaN for a reject

        Examples
        --------
        >>> import numpy as np, tonari
        >>> x, noise = np.random.default_rng(0).random((2, 1000))
        >>> model = tonari.train(x[:, None], 10 * x + noise)
        >>> model.predict_interval([[0.5]], coverage=0.95).round().tolist()
        [[5.0, 6.0]]
        """
        asked = self._coverage(coverage, predictor := self._restricted(rows, where, same))
        return self._predictor.vote.intervals(self._neighbors(rows, predictor), asked)

    @for_python
    def decide(self, rows: Any, *, where: Where = None, same: Same = None) -> Decisions:
        """Each row's label, confidence and neighbours, as from `KNeighborsClassifier.decide`.

        For numbers, the neighbors' `spread` takes the place of the confidence, which is NaN.
        """
        return self._restricted(rows, where, same).decide(self._predictor.intake.values(rows))

    @for_python
    def explain(self, rows: Any, *, where: Where = None, same: Same = None) -> list[Explanation]:
        """For each row: the vote in words, and each neighbour with its original values."""
        values, predictor = self._predictor.intake.values(rows), self._restricted(rows, where, same)
        return predictor.explain(values, predictor.neighbors(values))

    @for_python
    def with_rows(
        self,
        rows: Any,
        label: Any = None,
        *,
        id: Any = None,
        tag: Any = None,
        weight: Any = None,
        **reading: Any,
    ) -> "Model":
        """A new model with more labelled rows, and the same distance, vote and thresholds.

        `rows`, `label`, `id`, `tag` and `weight` are as for `tonari.train`; by default, each column
        is that of training, and rows with no IDs are numbered on. An ID that the model has is
        refused. `reading` takes the options of files, such as `encoding`.
        """
        return self._added(
            changes.with_rows, rows, label, {"id": id, "tag": tag, "weight": weight, **reading}
        )

    @for_python
    def with_corrections(
        self,
        rows: Any,
        labels: Any = None,
        *,
        id: Any = None,
        tag: Any = None,
        weight: Any = None,
        **reading: Any,
    ) -> "Model":
        """A new model that gives these rows these labels, whatever the rows around them say.

        Each becomes a training row that decides alone within half its distance to the nearest row
        with another label. `without_rows` takes it back. The parameters are those of `with_rows`.

        Examples
        --------
        >>> import tonari
        >>> model = tonari.train([[0], [2], [4], [9]], ["a", "a", "a", "b"], k=3)
        >>> model.with_corrections([[3]], ["b"]).predict([[3], [3.4], [3.6]]).tolist()
        ['b', 'b', 'a']
        """
        given = {"id": id, "tag": tag, "weight": weight, **reading}
        return self._added(changes.with_corrections, rows, labels, given)

    @for_python
    def without_rows(self, ids: Any) -> "Model":
        """A new model without the rows of these IDs. An unknown ID is an error.

        The scaling and the vocabulary are fitted anew, so that the file cannot give them back, and
        so it pays to remove many at once. A learned distance keeps its weights; see `retrained`.

        Examples
        --------
        >>> import tonari
        >>> model = tonari.train([[0], [1], [9]], ["a", "b", "b"], k=1, id=["x", "y", "z"])
        >>> model.without_rows(["y"]).predict([[1]]).tolist()
        ['a']
        """
        return self._changed(changes.without_rows, ids)

    @for_python
    def with_labels(self, ids: Any, labels: Any) -> "Model":
        """A new model in which the rows of these IDs have these labels, which may be new classes.

        Examples
        --------
        >>> import tonari
        >>> model = tonari.train([[0], [1], [9]], ["a", "b", "b"], k=1)
        >>> model.with_labels([2], ["a"]).predict([[1]]).tolist()
        ['a']
        """
        return self._changed(changes.with_labels, ids, labels)

    @for_python
    def retrained(self, **options: Any) -> "Model":
        """A model that is trained anew from this one's rows, and so owes nothing to removed ones.

        It keeps the columns, IDs, tags and corrections, and the options that training was given.
        `options` replace those of the distance, the vote, `reject_rate` and `coverage`.

        Examples
        --------
        >>> import tonari
        >>> tonari.train("digits", k=3).without_rows([1, 2]).retrained()
        <Model: k = 3, 1,795 rows, 10 classes>
        """
        from tonari.api.functions import retrained  # predicting has no need of training

        return self._changed(retrained, options)

    def _added(
        self, change: Callable[..., Predictor], rows: Any, label: Any, given: Any
    ) -> "Model":
        def read_and_add(predictor: Predictor, notices: Notices) -> Predictor:
            new = changes.read_rows(self._contents, rows, label, given, notices)
            return change(predictor, new, notices)

        return self._changed(read_and_add)

    def _changed(self, change: Callable[..., Predictor], *arguments: Any) -> "Model":
        notices = Notices()
        return Model(change(self._predictor, *arguments, notices), notices)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, completely or not at all. It is as private as its rows' files."""
        with replacing(path, self._contents.access) as draft, draft.open("wb") as file:
            storage.write(self._contents, file)

    def describe(self) -> dict[str, Any]:
        """The settings, columns and classes, as `tonari train --json` prints them."""
        contents, options = self._contents, self._contents.options
        stored = (name for name, described in options_of(Options).items() if described.stored_as)
        return {
            **{name: getattr(options, name) for name in stored if name != "unknown_label"},
            "half_life_unit": options.half_life and _time_unit(contents),
            "algorithm": self._predictor.reference_set().searcher.algorithm,
            "reject_label": self._predictor.vote.reject_label,
            "distance": "plain" if contents.encoder.learned is None else "learned",
            "scale": contents.encoder.scale,
            "n_train": self._predictor.size,
            "label": contents.layout.label,
            "id": contents.id_column,
            "tags": contents.tag_names,
            "corrections": contents.rows.take(np.sort(contents.corrections)).ids.tolist(),
            "columns": [column.name for column in contents.encoder.schema.columns],
            **_of_documents(contents.encoder),
            "column_importance": _important_columns(contents.encoder),
            "classes": self.classes.tolist(),
            **contents.history.to_dict(),
            "notices": self.notices,
            "notice_codes": codes_of(self.notices),
        }

    def __repr__(self) -> str:
        what = self._contents.target.summary.label({"classes": self.classes})
        return f"<Model: k = {self._predictor.k}, {self._predictor.size:,} rows, {what}>"

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        storage.write(self._contents, file)
        return _from_bytes, (file.getvalue(), bool(self._contents.access.to_read))

    def _coverage(self, rate: float | None, predictor: Predictor) -> Coverage:
        rate = (self._contents.options.coverage or DEFAULT_COVERAGE) if rate is None else rate
        check_fraction("coverage", rate, allow_0=False, allow_1=False)
        return predictor.coverage(rate)

    def _restricted(self, rows: Any, where: Where, same: Same) -> Predictor:
        return restricted(self._predictor, where, self._predictor.intake.tags(rows, same))

    def _neighbors(self, rows: Any, predictor: Predictor) -> Neighbors:
        found = predictor.neighbors(values := self._predictor.intake.values(rows))
        if values.size >= drift.MIN_ROWS:
            nearest = found.distances[:, 0] if predictor is self._predictor else None
            if drifted := self._predictor.usual_rows.drift(values, nearest):
                Notices().add(drifted.notice())
        return found


def _time_unit(contents: Contents) -> str | None:
    layout, name = contents.layout, contents.options.time or ""
    return "days" if layout.kinds.get(name) == "date" else layout.units.get(name)


def _of_documents(encoder: Encoder) -> dict[str, Any]:
    documents, schema = encoder.documents, encoder.schema
    return {
        "text": [column.name for column in schema.documents if column.kind == TEXT],
        "text_weight": documents.weight if documents and not schema.is_all_documents else None,
        "embed": encoder.checkpoint and encoder.checkpoint._asdict(),
    }


def _important_columns(encoder: Encoder) -> dict[str, float] | None:
    if (parts := encoder.importance) is None:
        return None
    places = np.argsort(-parts, kind="stable")[:MAX_IMPORTANT_COLUMNS]
    return {encoder.schema.name_of(place): float(parts[place]) for place in places}


# Pickles name this function, so it keeps its name.
def _from_bytes(content: bytes, is_private: bool = False) -> Model:
    contents = storage.read(io.BytesIO(content), "the pickled model")
    return Model(Predictor(contents.changed(access=PRIVATE if is_private else OPEN)))


def predictor_of(model: Model | str | os.PathLike[str]) -> Predictor:
    """The workings of a model, or of the one in a file."""
    return model._predictor if isinstance(model, Model) else Predictor(storage.read_file(model))  # noqa: SLF001


def ready_predictor(path: str | os.PathLike[str], options: Mapping[str, Any]) -> Predictor:
    predictor = Predictor(storage.read_file(path)).with_options(options)
    predictor.warm_up()
    return predictor


@for_python
def load(path: str | os.PathLike[str], **options: Any) -> Model:
    """Open a model file, and make it ready to predict. No code in the file is run.

    Parameters
    ----------
    path : a file from `Model.save` or `tonari train`
    **options
        `jobs`, `device`, `embed` if the pretrained encoder has moved, and any options of deciding
        and searching to use in place of the stored ones, such as `k` and `reject_confidence`.

    Returns
    -------
    Model

    Examples
    --------
    >>> import tempfile, tonari
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tonari.train([[0], [1], [8], [9]], ["a", "a", "b", "b"], k=1).save(f"{folder}/model")
    ...     tonari.load(f"{folder}/model", k=3)
    <Model: k = 3, 4 rows, 2 classes>
    """
    return Model(ready_predictor(path, options))
