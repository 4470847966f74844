"""Writes what a release stores, with its answers, into tests/stored. It uses public names alone.

Run it once, from the release itself and with the embed extra: python tests/releases.py FORMAT
"""

import dataclasses
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from samples import blobs, houses, loans, messages, passengers, patients

import tonari

STORED = Path(__file__).parent / "stored"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def plain(value):
    """A result as JSON holds it."""
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if scipy.sparse.issparse(value):
        return plain(value.toarray())
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if value != value else value


def answer(stored, name, arguments=None, options=None):
    """An attribute of a stored thing or, given arguments, the result of one of its methods."""
    if arguments is None:
        return plain(getattr(stored, name))
    if isinstance(stored, tonari.LearnedDistance) and isinstance(arguments[0][0], dict):
        arguments = [pd.DataFrame(arguments[0])]
    return plain(getattr(stored, name)(*arguments, **options or {}))


def _records(frame, count=4):
    rows = frame.iloc[:count, :-1]
    return json.loads(rows.to_json(orient="records", date_format="iso", date_unit="s"))


def _calls(rows, *names, **options):
    return [(name, [rows], options) for name in names]


def _models():
    table, asked = loans(120), _records(loans(seed=1), 6)
    asked[0] |= {"debt": None, "home": "boat"}
    of_classes = ("decide", "predict_proba", "explain")
    with_sets = (*of_classes, "predict_set")
    with_intervals = ("decide", "explain", "predict_interval")
    options = {"distance": "plain", "id": "customer", "class_weight": "balanced"}
    yield "plain", tonari.train(table, reject_rate=0.1, **options), _calls(asked, *with_sets)
    yield "whitened", tonari.train(table, scale="whiten", pca=3, k=3), _calls(asked, *of_classes)
    learned = tonari.train(table, distance="learned", coverage=0.8, k=5)
    yield "learned", learned, _calls(asked, *with_sets)

    tagged = tonari.train(table, distance="plain", tag="home", id="customer", k=4)
    filtered = _calls(asked, *of_classes, where={"home": "rents"})
    yield "tags", tagged, [*_calls(asked, "decide"), *filtered]
    boats = loans(6, seed=2).assign(home="boat", outcome="late")
    edited = tonari.train(pd.concat([table, boats]), distance="plain", id="customer", k=3)
    edited = edited.without_rows(boats.customer).with_labels(["C0-0001"], ["doubtful"])
    yield "edited", edited.with_rows(loans(5, seed=3)), _calls(asked, *of_classes)
    reduced = tonari.train(table, distance="plain", reduce="both")
    yield "reduced", reduced, _calls(asked, *of_classes)

    homes, others = houses(100).round({"price": -1}), _records(houses(seed=1))
    number = tonari.train(homes, "price", task="regress", distance="plain", k=4, coverage=0.8)
    yield "number", number, _calls(others, *with_intervals)
    number = tonari.train(homes, "price", task="regress", distance="learned", k=4)
    yield "learned-number", number, _calls(others, *with_intervals)

    texts, said = messages(30), [*messages(3, seed=1).text, "", "umbrela"]
    words = tonari.train(texts, k=3).without_rows([1])
    words = words.with_rows([{"text": "new words", "intent": "other"}])
    yield "text", words, _calls([*said, "new words"], *of_classes)
    mixed = texts.assign(amount=np.arange(30) % 7, home=table.home[:30])
    rows = [{"text": text, "amount": 2, "home": "owns"} for text in said]
    beside = tonari.train(mixed, "intent", text="text", distance="plain", k=3)
    yield "text-beside-columns", beside, _calls(rows, *of_classes)
    yield "embedded", tonari.train(texts, embed=ENCODER, k=3), _calls(said, "decide")

    digits, cleaning = tonari.datasets.noisy_digits(), {"deskew": True, "denoise": True}
    images = tonari.train(digits.images[::10], digits.y[::10], **cleaning, pca=8, k=3)
    yield "images", images, _calls(digits.X[-2:].tolist(), "decide", "predict_proba")
    X, y = blobs(40)
    X[3, 1] = np.nan
    array = tonari.train(X, y, scale="standard", k=3)
    yield "array", array, _calls(blobs(3, seed=1)[0].tolist(), *of_classes)


def _estimators():
    (X, y), Q = blobs(60), blobs(3, seed=1)[0].round(3).tolist()
    values, gaps = X[:, 0] + y, np.where(np.arange(X.size).reshape(X.shape) % 7, X, np.nan)
    table, asked = loans(80), _records(loans(seed=1))
    frame, labels = table.iloc[:, 1:-1], table.outcome
    voting = _calls(Q, "predict", "predict_proba")
    yield "index", tonari.Index(X, "cosine").with_rows(X[:2] + 1), [("query", [Q, 3], {})]
    classifier = tonari.KNeighborsClassifier(4, weights="softmax", tied_neighbors="share")
    yield "classifier", classifier.fit(X, y, 1 + y), [*voting, *_calls(Q, "decide")]
    search = tonari.KNeighborsClassifierCV([1, 3, 5]).fit(X, y)
    yield "classifier-cv", search, [*voting, ("best_params_",)]
    yield "regressor", tonari.KNeighborsRegressor(3).fit(X, values), _calls(Q, "predict")
    yield "radius-classifier", tonari.RadiusNeighborsClassifier(3.0).fit(X, y), voting
    radius = tonari.RadiusNeighborsRegressor(3.0).fit(X, values)
    yield "radius-regressor", radius, _calls(Q, "predict")
    neighbors = tonari.NearestNeighbors(radius=2.0).fit(X)
    yield "neighbors", neighbors, _calls(Q, "kneighbors", "radius_neighbors")
    yield "graph", tonari.KNeighborsTransformer().fit(X), _calls(Q, "transform")
    radius = tonari.RadiusNeighborsTransformer(radius=2.0).fit(X)
    yield "radius-graph", radius, _calls(Q, "transform")
    outliers = tonari.LocalOutlierFactor(5, novelty=True).fit(X)
    yield "outlier-factor", outliers, _calls(Q, "predict", "score_samples")
    yield "imputer", tonari.KNNImputer().fit(gaps), _calls(gaps[:4].tolist(), "transform")
    yield "editing", tonari.EditedNearestNeighbors().fit(X, y[::-1]), [("sample_indices_",)]
    yield "condensing", tonari.CondensedNearestNeighbors().fit(X, y), [("sample_indices_",)]
    yield "learned-distance", tonari.LearnedDistance().fit(X, y), _calls(Q, "transform")
    mapped = tonari.LearnedDistance().fit(frame, labels)
    yield "learned-distance-of-frame", mapped, _calls(asked, "transform")
    yield "auto-classifier", tonari.AutoClassifier(distance="plain").fit(X, y), voting
    auto = tonari.AutoRegressor(distance="plain").fit(X, values)
    yield "auto-regressor", auto, _calls(Q, "predict")
    yield "model", tonari.train(table, distance="plain"), _calls(asked, "decide", "explain")
    pixels = np.arange(32.0).reshape(2, 16) % 5
    for step in (tonari.images.Deskew(), tonari.images.Denoise()):
        yield type(step).__name__.lower(), step.fit(pixels), _calls(pixels.tolist(), "transform")
    yield "problem", tonari.datasets.problem("moons"), _calls([[0.0, 0.5]], "posterior")


def _results():
    X, y = tonari.datasets.problem("moons").sample(60, random_state=0)
    classifier = tonari.KNeighborsClassifier(3).fit(X, y)
    yield "error-curve", tonari.error_curve(classifier, X, y, [1, 3]), [("cv_error",)]
    yield "learning-curve", tonari.learning_curve(classifier, X, y, [20, 40]), [("cv_error",)]
    yield "reject-curve", tonari.reject_curve(classifier, X, y), [("by_confidence",)]
    yield "bayes-bounds", tonari.bayes_bounds(X, y, spaces="given"), [("upper",)]
    yield "decision-map", tonari.decision_map(classifier, (0, 1, 0, 1), 3), [("label",)]
    model = tonari.train(X, X[:, 0], k=2)
    yield "explanation", model.explain(X[:1])[0], [("to_dict", [], {})]
    yield "estimates", model.decide(X[:2]), [("spread",)]


def evaluations():
    """Runs that leave nothing to tuning, so that later versions must give the same figures."""
    given = {"k": 5, "weights": "uniform", "scale": "standard", "use": "debt"}
    table, homes = loans().drop(columns="opened"), houses(200)
    yield "hold-out", table, given
    yield "test-file", table, given | {"test": loans(seed=1), "reject_confidence": 0.7}
    yield "folds", table, given | {"cv": 3, "coverage": 0.8}
    yield "weighted", table, given | {"class_weight": "balanced", "scoring": "roc-auc"}
    yield "reject-rate", table, given | {"reject_rate": 0.1}
    yield "reduced", table, given | {"reduce": "edit"}
    given = {"k": 5, "weights": "uniform", "scale": "standard"}
    yield "groups", patients(), given | {"group": "patient"}
    yield "folds-of-groups", patients(), given | {"group": "patient", "cv": 4}
    yield "duplicates", passengers(400), given
    yield (
        "text",
        messages(),
        {"k": 3, "weights": "distance", "distance": "plain", "unknown_label": "music"},
    )
    given = given | {"task": "regress"}
    yield "number", homes, given | {"coverage": 0.8}
    yield "folds-of-number", homes, given | {"cv": 3, "reject_rate": 0.1}


def _described(stored, calls):
    return {"calls": [[*call, answer(stored, *call)] for call in calls]}


def write(version):
    expected = {}
    for name, model, calls in _models():
        model.save(path := STORED / f"{name}-v{version}.tonari")
        calls += [("ids",), ("classes",), ("warnings",), ("describe", [], {})]
        expected[path.name] = _described(tonari.load(path), calls)
    for name, stored, calls in (*_estimators(), *_results()):
        (path := STORED / f"{name}-v{version}.pickle").write_bytes(pickle.dumps(stored))
        expected[path.name] = _described(stored, calls)
    figures = {name: tonari.evaluate(rows, **given) for name, rows, given in evaluations()}
    for kind, content in (("expected", expected), ("evaluations", plain(figures))):
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in content.items())
        with (STORED / f"{kind}-v{version}.json").open("x") as file:
            file.write("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if any(STORED.glob(f"*-v{sys.argv[1]}.*")):
        sys.exit("That format is stored already, and a release's files are never written again.")
    write(sys.argv[1])
