"""Training anew from a model's own rows."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from commands import error_of, result_of
from samples import blobs, houses, loans, messages, patients

import tonari

STORED = Path(__file__).parents[1] / "stored"
PLAIN = {"distance": "plain"}


def settings_of(model):
    return {k: v for k, v in model.describe().items() if k not in ("notices", "notice_codes")}


@pytest.mark.parametrize(
    ("rows", "label", "options"),
    [
        (loans(), "outcome", {"id": "customer", "distance": "learned", "reject_rate": 0.05}),
        (loans(), "outcome", {"k": 4, "class_weight": "balanced", "pca": 2, "coverage": 0.8}),
        (loans(), "outcome", {"time": "opened", "scoring": "log-loss", **PLAIN}),
        (patients(), "ill", {"group": "patient", **PLAIN}),
        (houses(200), "price", {"tag": "town", "metric": "manhattan"}),
        (messages(), "intent", PLAIN),
    ],
)
def test_it_gives_the_model_of_the_rows_that_are_left(rows, label, options):
    model = pickle.loads(pickle.dumps(tonari.train(rows, label, **options)))
    again, fresh = (
        model.without_rows(model.ids[-24:]).retrained(),
        tonari.train(rows[:-24], label, **options),
    )
    if "group" not in options:  # groups are dealt to the folds by their names
        assert settings_of(again) == settings_of(fresh)
        np.testing.assert_equal(vars(again.decide(rows)), vars(fresh.decide(rows)))
    assert again.describe()["validation"]["score"] == pytest.approx(
        fresh.describe()["validation"]["score"], abs=0.15
    )


def test_the_command_changes_and_retrains_and_corrections_survive(write, tmp_path):
    tonari.train(loans(), "outcome", id="customer", **PLAIN).save(saved := tmp_path / "model")
    rows = loans(5, seed=1).assign(outcome="odd")
    flags = "--correct", write(rows.to_csv(index=False)), "--remove", write("C0-0003", "ids.csv")
    found = result_of(
        "train", "--update", saved, *flags, "--retrain", "-k", 31, "--weights", "uniform"
    )
    assert (found["n_train"], found["k"], found["validation"]["rows"]) == (244, 31, 244)
    assert tonari.load(saved).predict(rows).tolist() == ["odd"] * 5
    most = write("\n".join(loans()["customer"][20:]), "most.csv")
    assert "--retrain" in error_of("train", "--update", saved, "--remove", most)
    assert (
        result_of("train", "--update", saved, "--remove", most, "--retrain", "-k", 3)["n_train"]
        == 24
    )
    assert "--drop cannot change" in error_of(
        "train", "--update", saved, "--retrain", "--drop", "x"
    )


@pytest.mark.parametrize("path", sorted(STORED.glob("*.tonari")), ids=lambda path: path.stem)
def test_models_of_earlier_releases_are_retrained_alike_or_say_why_not(path):
    if path.stem.startswith("embedded"):
        pytest.importorskip("sentence_transformers")
    old = (model := tonari.load(path)).describe()
    if old["reduce"]:
        with pytest.raises(ValueError, match="Train again from its first file"):
            model.retrained()
        return
    new = model.retrained().describe()
    kept = "task", "n_train", "classes", "columns", "tags", "metric", "coverage", "class_weight"
    assert [new[key] for key in kept] == [old[key] for key in kept]


def test_options_that_were_given_on_loading_stay(tmp_path):
    tonari.train(*blobs(), reject_rate=0.1).save(tmp_path / "model")
    found = tonari.load(tmp_path / "model", k=2, reject_distance=7).retrained().describe()
    assert (found["k"], found["reject_distance"]) == (2, 7)
