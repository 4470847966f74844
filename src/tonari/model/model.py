"""The trained model."""

import io
import os
import threading
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tonari import voting
from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices, listed
from tonari._utils.writing import replacing
from tonari.data.reading import read
from tonari.data.rows import Request
from tonari.encoding.schema import Values
from tonari.estimators.classifier import Decisions, KNeighborsClassifier
from tonari.model import storage
from tonari.model.contents import Contents
from tonari.model.explaining import Explanation, explanations
from tonari.workflow import classes, examples
from tonari.workflow import options as option_sets
from tonari.workflow.deciding import new_classifier

WARM_UP_ROWS = 256  # enough to be put in order, which takes kernels of its own


class Poll(NamedTuple):
    """One search's votes and neighbours."""

    votes: voting.Votes
    distances: Array
    indices: Array


class Model:
    """An encoder and a k-NN classifier. Get one from `tonari.train` or `tonari.load`.

    Its methods take a DataFrame, whose columns match by name; one row as a dict; an array; or the
    path of a file.

    Attributes
    ----------
    classes : array of the labels, in the order of `predict_proba`'s columns
    ids : array with each training row's ID; `decide(rows).indices` are places in it
    warnings : list of str, reasons to doubt the model
    notices : list of str, what training assumed or left out; these are not saved
    """

    def __init__(self, contents: Contents, features: Table | None = None) -> None:
        if not isinstance(contents, Contents):
            raise ValueError("Get a Model from tonari.train(data) or tonari.load(path).")
        self._contents, self._features = contents, features
        self._fitted: KNeighborsClassifier | None = None
        self._lock = threading.Lock()
        self.classes, self.ids = contents.classes, contents.ids
        self.warnings: list[str] = contents.history["warnings"]
        self.notices: list[str] = []
        options, schema = contents.options, contents.encoder.schema
        if (options.k or 1) > len(self.ids):
            raise ValueError(f"-k is {options.k}, but the model has {len(self.ids):,} rows.")
        self._answers = classes.answers(self.classes, options.reject_label)
        is_numeric = all(column.kind == "number" for column in schema.columns)
        self._numeric_columns = pd.Index([c.name for c in schema.columns] if is_numeric else [])

    def predict(self, rows: Any) -> Array:
        """Each row's label, as it was typed in training, or the reject label."""
        return self._labels(self._poll(self._encoded(self._values(rows))).votes)

    def predict_proba(self, rows: Any) -> Array:
        """Each class's share of the vote: (rows, classes)."""
        return self._shares(self._poll(self._encoded(self._values(rows))))

    def decide(self, rows: Any) -> Decisions:
        """As `KNeighborsClassifier.decide`."""
        votes, distances, indices = self._poll(self._encoded(self._values(rows)))
        is_rejected = votes.reasons != voting.ACCEPTED
        reasons = np.array(voting.REASONS)[votes.reasons]
        return Decisions(
            self._labels(votes), is_rejected, reasons, votes.confidence, distances, indices
        )

    def explain(self, rows: Any) -> list[Explanation]:
        """For each row: the vote in words, and each neighbour with its original values."""
        values = self._values(rows)
        return self._explained(values, self._poll(self._encoded(values)))

    def with_rows(self, rows: Any, label: Any = None, **reading: Any) -> "Model":
        """A new model with more labelled rows, and the same encoder, k and thresholds.

        `rows` and `label` are as for `tonari.train`; by default, the label's column is that of
        training. `reading` takes the options of files, such as `encoding`.
        """
        old, notices = self._contents, Notices()
        options = option_sets.parse(reading, option_sets.READING).changed(id=old.id_column)
        new, _ = examples.load(rows, label, options, notices, like=old.layout)
        new = examples.in_scope(new, old.options, notices)
        labels = classes.respelt(old.classes, new.labels)
        names, numbers = classes.encode(classes.joined_labels(old.classes[old.numbers], labels))
        if len(added := names[classes.places_among(old.classes, names) < 0]):
            examples.check_new_labels(old.classes, added)
            notices.add(f"New classes: {listed(added)}.")
            classes.remark_on(names, np.bincount(numbers), notices)
        if old.history["reduce"]:
            notices.add("The model was reduced, and the new rows are all kept beside the old.")
        is_numbered = new.id_column is None and new.ids.dtype.kind == "i"
        contents = old._replace(
            values=old.values.followed_by(self._checked(new.features, new.ids)),
            classes=names,
            numbers=numbers,
            ids=classes.joined_labels(old.ids, new.ids + old.rows_read if is_numbered else new.ids),
            rows_read=old.rows_read + new.rows_read,
            history=old.history | {"validation": None, "warnings": list(self.warnings)},
        )
        model = Model(contents)
        model._classifier()  # refuses bad values now
        model.notices.extend(notices)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, completely or not at all. It contains the training rows."""
        with replacing(path) as draft, draft.open("wb") as file:
            storage.write(self._contents, file)

    def describe(self) -> dict[str, Any]:
        """The settings, columns and classes, as `tonari train --json` prints them."""
        contents, options = self._contents, self._contents.options
        return {
            **{name: getattr(options, name) for name in (*option_sets.DECIDING, "metric")},
            "algorithm": self._classifier().algorithm_,
            "reject_label": self._answers.tolist()[-1],
            "scale": contents.encoder.scale,
            "n_train": len(self.ids),
            "label": contents.layout.label,
            "id": contents.id_column,
            "columns": [column.name for column in contents.encoder.schema.columns],
            "classes": self.classes.tolist(),
            **contents.history,
            "notices": self.notices,
        }

    def __repr__(self) -> str:
        k, count = self._contents.options.k, len(self.classes)
        return f"<Model: k = {k}, {len(self.ids):,} rows, {count:,} classes>"

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        storage.write(self._contents, file)
        return _from_bytes, (file.getvalue(),)

    def _with_options(self, **changes: Any) -> "Model":
        return Model(self._contents._replace(options=self._contents.options.changed(**changes)))

    def _classifier(self) -> KNeighborsClassifier:
        if self._fitted is None:
            with self._lock:
                contents = self._contents
                if self._fitted is None:
                    features = (
                        self._encoded(contents.values) if self._features is None else self._features
                    )
                    self._fitted = new_classifier(
                        contents.options, features, self.classes, contents.numbers
                    )
                    self._features = None  # the classifier has its own copy
        return self._fitted

    def _values(self, rows: Any) -> Values:
        """Plain numbers in the right order skip the reader, which outlasts a search."""
        schema, numbers = self._contents.encoder.schema, None
        if isinstance(rows, pd.DataFrame) and schema.columns:
            numbers = rows.to_numpy() if rows.columns.equals(self._numeric_columns) else None
        elif type(rows) is np.ndarray and not schema.is_sparse:
            width = schema.width or len(self._numeric_columns)
            numbers = rows if rows.shape[1:] == (width,) else None
        if numbers is not None and numbers.dtype.kind in "iuf" and np.isfinite(numbers).all():
            return Values(numbers, np.empty((len(numbers), 0), object))
        if isinstance(rows, pd.DataFrame | np.ndarray | list) and not len(rows):
            return self._contents.values.take(slice(0))
        found = read(rows, Request(is_labelled=False, like=self._contents.layout))
        values = self._checked(found.features, found.row_numbers)
        Notices().add(*found.notices, *self._contents.encoder.strangers(values).values())
        return values

    def _checked(self, features: Any, names: Array) -> Values:
        """From a reader's features, whose rows have these names."""
        values = self._contents.encoder.schema.values(features)
        self._contents.encoder.check(values, names)
        return values

    def _encoded(self, values: Values) -> Table:
        return self._contents.encoder.encode(values, self._contents.options.jobs)

    def _poll(self, features: Table) -> Poll:
        if not features.shape[0]:
            shape = 0, self._contents.options.k or 1
            return Poll(voting.Votes.empty(0), np.empty(shape), np.empty(shape, np.int64))
        votes, distances, indices = self._classifier()._poll(features)
        return Poll(voting.Votes(*(field[0] for field in votes)), distances, indices)

    def _labels(self, votes: voting.Votes) -> Array:
        can_reject = self._classifier()._rule().can_reject
        return np.asarray((self._answers if can_reject else self.classes)[votes.choices()])

    def _shares(self, poll: Poll) -> Array:
        options = self._contents.options
        rule = voting.Rule(options.weights, options.temperature, reject_confidence=0)
        ballots = voting.Ballots(np.arange(len(poll.indices)), poll.distances, poll.indices)
        return voting.shares(rule, self._classifier()._voters()[0], ballots)

    def _explained(self, values: Values, poll: Poll) -> list[Explanation]:
        return explanations(self._contents, values, self._labels(poll.votes), *poll)

    def _warm_up(self) -> None:
        """Take every path that a prediction might, so that none has to compile."""
        classifier = self._classifier()
        searcher = classifier._searcher()
        some = searcher.rows[np.arange(WARM_UP_ROWS) % len(self.ids)]
        lists = searcher.nearest(some, classifier.n_neighbors, classifier.eps)
        self._shares(Poll(voting.Votes.empty(0), lists.distances, lists.indices))
        voting.vote(voting.Rule(), classifier._voters()[0], voting.Ballots(self.ids, *lists[:2]))
        searcher.within(some[:1], 0)  # this runs the screen that takes over from a coarser one


# Pickles name this function, so it keeps its name and its place.
def _from_bytes(content: bytes) -> Model:
    return Model(storage.read(io.BytesIO(content), "the pickled model"))


def with_changes(model: Model, options: dict[str, Any]) -> Model:
    changes = option_sets.given_options(options, (*option_sets.DECIDING, *option_sets.RUNNING))
    model = model._with_options(**changes)
    if "class_weight" in changes:
        examples.check_class_weights(model._contents.options, model.classes)
    return model


def load(path: str | os.PathLike[str], **options: Any) -> Model:
    """Open a model file, and make it ready to predict. No code in the file is run.

    `options` are `jobs` and `device`, and any that replace the stored ones: `k`, `weights`,
    `temperature`, `ties`, `class_weight`, `seed`, `algorithm`, `eps`, `reject_distance`,
    `reject_confidence` and `reject_label`.
    """
    model = with_changes(Model(storage.read_file(path)), options)
    model._warm_up()
    return model
