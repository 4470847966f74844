"""Free text, by TF-IDF."""

import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from commands import error_of, result_of, run, table_of
from hypothesis import given
from hypothesis import strategies as st
from samples import TOPICS, messages
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer

import tonari
from tonari.encoding.text import words
from tonari.encoding.text.terms import HASHES, term_counts
from tonari.encoding.text.vocabulary import Vocabulary

JAPANESE = {
    "天気": [
        "今日の天気を教えて",
        "明日は雨が降りますか",
        "週末の天気予報は",
        "今夜は雪が降るかな",
    ],
    "音楽": ["音楽をかけてください", "次の曲を再生して", "静かな音楽が聴きたい", "この曲の名前は"],
}


@pytest.fixture(scope="module")
def model():
    return tonari.train(messages())


@given(st.lists(st.text("ab É\t\n\xa0\x1f-1天😀") | st.text(), min_size=1, max_size=4))
def test_the_stored_hashes_are_scikit_learns(texts):
    plain = {"n_features": HASHES, "alternate_sign": False, "norm": None}
    halves = (
        HashingVectorizer(preprocessor=words.folded, **plain, **options).transform(texts)
        for options in (
            {"token_pattern": words.WORD.pattern, "ngram_range": (1, 2)},
            {"analyzer": "char_wb", "ngram_range": (2, 4)},
        )
    )
    ours, expected = term_counts(texts), scipy.sparse.hstack(list(halves), format="csr")
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(ours, part), getattr(expected, part))


@pytest.mark.parametrize(
    ("keeps_accents", "expected"), [(False, (1059, 4878388841468)), (True, (1059, 5022221888885))]
)
def test_the_hashes_of_a_long_text_never_change(keeps_accents, expected):
    counts = term_counts([" ".join(f"Crème-{at} 天気" for at in range(200))], keeps_accents)
    assert (counts.nnz, int(counts.indices @ counts.data)) == expected


def test_the_vectors_are_scikit_learns_tfidf():
    texts = messages(40).text.to_numpy(object)
    ours = Vocabulary.of(counts := term_counts(texts)).vectors(counts)[0]
    halves = (
        TfidfVectorizer(sublinear_tf=True, **options).fit_transform(texts)
        for options in (
            {"token_pattern": r"\w+", "ngram_range": (1, 2)},
            {"analyzer": "char_wb", "ngram_range": (2, 4)},
        )
    )
    expected = sum((half @ half.T).toarray() for half in halves) / 2
    np.testing.assert_allclose((ours @ ours.T).toarray(), expected, atol=1e-12)


def test_a_file_of_text_and_labels_needs_no_option(tmp_path, write):
    messages().to_csv(table := tmp_path / "a.csv", index=False)
    found = result_of("evaluate", table)
    assert (found["text"], found["metric"], found["distance"]) == (["text"], "cosine", "plain")
    assert found["accuracy"] > 0.9
    run("train", table, "-o", path := tmp_path / "m")
    for content in (
        'text\nwill it rain today\n"play jazz, please"\nmy balance now\n',
        "text\nwill it rain\nplay some jazz\nshow my balance\n",
        "TEXT\r\nrain\r\njazz, I said\r\nbalance; now\r\n",
        "will it rain\nplay jazz, please\nmy balance\n",
        "text me rain\nplay some jazz\nshow my balance\n",
        "id;text\n1;rain, I said\n2;jazz\n3;balance\n",
    ):
        assert [row["prediction"] for row in table_of("predict", path, write(content))] == [*TOPICS]


def test_texts_come_as_a_list_a_column_or_dicts(model):
    texts = ["any RAIN", "ｊａｚｚ", "my balanse and savngs"]  # noqa: RUF001
    for rows in (texts, pd.Series(texts), np.array(texts), [{"text": t} for t in texts]):
        assert model.predict(rows).tolist() == [*TOPICS]
    with pytest.raises(ValueError, match="put it in a list"):
        model.predict("will it rain")


def test_japanese_is_found_and_matched_with_no_spaces():
    rows = [(text, label) for label, texts in JAPANESE.items() for text in texts]
    model = tonari.train(pd.DataFrame(rows, columns=["文", "意図"]))
    assert model.predict(["あさっての天気は", "曲をかけて"]).tolist() == [*JAPANESE]
    assert "*天気" in str(model.explain(["天気"])[0].neighbors[0])


@pytest.mark.parametrize(
    "options", [{}, {"k": 3, "weights": "uniform"}, {"distance": "learned"}, {"pca": 5}], ids=str
)
def test_text_with_nothing_known_is_rejected(options):
    model, texts = tonari.train(messages(), **options), ["", None, "кошка", "snow", "qzxq 999"]
    found, is_blank = model.decide(texts), np.array([True, True, True, False, True])
    assert found.label.tolist() == np.where(is_blank, "rejected", "weather").tolist()
    assert (found.indices[is_blank] == -1).all()
    assert np.isnan(found.distances[is_blank]).all()
    assert (found.confidence[is_blank] < 0.34).all()
    np.testing.assert_allclose(model.predict_proba(texts)[is_blank], 1 / 3)
    np.testing.assert_array_equal(found.indices[3], model.decide(["snow"]).indices[0])
    assert len(model.predict_set([""], 0.9)[0]) == 3
    (explanation,) = model.explain(["кошка"])
    assert (explanation.neighbors, "known word" in explanation.summary) == ([], True)


def test_numbers_are_predicted_from_text_and_blank_rows_are_left_out():
    rows = messages().assign(price=lambda rows: (rows.intent == "money") * 10 + rows.index / 1e3)
    rows.loc[0, "text"] = None
    model = tonari.train(rows[["text", "price"]], "price")
    assert any("Left out 1 row with no text" in notice for notice in model.notices)
    np.testing.assert_allclose(model.predict(["refund my payment", ""]), [10, np.nan], atol=0.5)


def test_text_beside_other_columns_is_dropped_unless_it_is_named(rng):
    rows = messages(300).assign(amount=rng.normal(0, 1000, 300), day=rng.choice(["a", "b"], 300))
    rows["y"] = rows.pop("intent") + np.where(rows.amount > 0, "+", "-")
    dropped = tonari.evaluate(rows, distance="plain")
    assert dropped.dropped_columns == {"text": "free text"}
    assert any("--text" in notice for notice in dropped.notices)
    found = tonari.evaluate(rows, text="TEXT", distance="plain")
    assert found.accuracy > 0.85 > 0.5 > dropped.accuracy
    (explanation,) = found.model.explain({"text": None, "amount": 5, "day": "a"})
    assert not explanation.rejected
    assert explanation.neighbors[0].differences[0]["column"] == "amount"


@pytest.mark.parametrize("telling", ["text", "amount"])
def test_the_balance_follows_whichever_tells_the_label(rng, telling):
    rows = messages(150).assign(amount=rng.normal(size=150), other=rng.normal(size=150))
    y = rows.pop("intent") if telling == "text" else rows.amount > 0
    found = tonari.train(rows.filter(["text", "amount", "other"]), y, text="text", distance="plain")
    assert (found.describe()["text_weight"] > 2) == (telling == "text")


def test_a_wrong_column_is_refused(write):
    table = write("n,note,y\n" + "".join(f"{at % 3},word {at},{at % 2}\n" for at in range(9)))
    assert "holds numbers" in error_of("evaluate", table, "--text", "n")
    assert "n, note" in error_of("evaluate", table, "--text", "notes")
    assert "no table" in error_of("evaluate", "digits", "--text", "1")


def test_added_rows_bring_their_words_and_removed_rows_take_them_away(model):
    added = model.with_rows([{"text": "zyzzyva quokka", "intent": "zoo"}] * 3)
    assert (model.predict(["quokka"])[0], added.predict(["quokka"])[0]) == ("rejected", "zoo")
    reopened, queries = pickle.loads(pickle.dumps(added)), [*messages(9, seed=1).text, "zyzzyva"]
    np.testing.assert_equal(vars(reopened.decide(queries)), vars(added.decide(queries)))
    arrays = []
    for each in (model, reopened.without_rows(added.ids[-3:])):
        with zipfile.ZipFile(io.BytesIO(each.__reduce__()[1][0])) as archive:
            arrays.append({n: archive.read(n) for n in archive.namelist() if n.endswith(".npy")})
        arrays[-1].pop("held_out_scores.npy", None)
    assert arrays[0] == arrays[1]


def test_neither_the_order_of_rows_nor_the_batch_changes_a_bit(model):
    queries, shuffled = (
        [*messages(12, seed=2).text],
        tonari.train(messages().sample(frac=1, random_state=0)),
    )
    expected = model.decide(queries).distances
    np.testing.assert_array_equal(shuffled.decide(queries).distances, expected)
    np.testing.assert_array_equal([model.decide([q]).distances[0] for q in queries], expected)


def test_an_explanation_marks_the_shared_words():
    rows = pd.DataFrame({"text": ["Will it RAIN on Sunday?", "play some jazz"], "y": ["a", "b"]})
    (neighbor,) = (
        tonari.train(rows, k=1, task="classify").explain(["rain on monday, will"])[0].neighbors
    )
    assert neighbor.to_dict()["shared_words"] == {"text": ["will", "rain", "on"]}
    assert "[text: *Will* it *RAIN on* Sunday?]" in str(neighbor)


@given(st.text(), st.text())
def test_marking_loses_no_character(text, other):
    assert "".join(words.marked(text, words.shared_words(text, other + " " + text[:3]))) == text


def test_a_damaged_vocabulary_is_refused(model, tmp_path):
    model.save(path := tmp_path / "m")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "bad", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name.replace("0.features", "0.hashes")))
    with pytest.raises(ValueError, match=r"damaged.*vocabulary"):
        tonari.load(tmp_path / "bad")


def test_poor_pixels_of_photographs_suggest_an_encoder(rng):
    y = np.arange(60) % 2
    for shape, paper, is_suggested in (((8, 8, 3), 0, True), ((8, 8), 200, False)):
        images = rng.integers(256, size=(60, *shape)).clip(min=paper)
        assert ("--embed" in "".join(tonari.evaluate(images, y, k=1).warnings)) == is_suggested


@pytest.mark.slow
def test_clinc150_from_its_raw_text(data_folder):
    train, test = (pd.read_csv(data_folder / f"clinc150/{n}.csv.gz") for n in ("train", "test"))
    model, test = tonari.train(train, k=15, weights="softmax"), test[test.intent != "oos"]
    assert np.mean(model.predict(test.text) == test.intent) > 0.85


@pytest.mark.parametrize("separator", [";", "\t", "|"])
def test_sentences_of_one_length_with_commas_are_not_taken_for_columns(write, separator):
    rows = messages(24).assign(text=lambda rows: rows.text + ", thanks")
    model = tonari.train(write(rows.to_csv(index=False, sep=separator)), k=1)
    assert model.explain([rows.text[3]])[0].neighbors[0].values == {"text": rows.text[3]}
