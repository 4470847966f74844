"""--embed, on text and on photos."""

import base64
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from PIL import Image
from samples import messages
from sklearn.preprocessing import normalize

import tonari
from tonari._utils import progress
from tonari.server import predict_request
from tonari.server.answerer import answer


@pytest.fixture
def embedded():
    """How many items each batch held that went through a network."""
    from tonari.encoding.pretrained import networks

    counts = []
    with pytest.MonkeyPatch.context() as patch:
        for kind in (networks.TextNetwork, networks.PhotoNetwork):

            def embed(self, batch, jobs, whole=kind.embed):
                counts.append(len(batch))
                return whole(self, batch, jobs)

            patch.setattr(kind, "embed", embed)
        yield counts


def test_distances_are_those_of_the_librarys_vectors(text_encoder, tmp_path):
    from sentence_transformers import SentenceTransformer

    rows, queries = messages(60), [*messages(5, seed=1).text]
    tonari.train(rows, embed=text_encoder, k=4, scale="none").save(tmp_path / "m")
    model, library = tonari.load(tmp_path / "m"), SentenceTransformer(str(text_encoder))
    expected = tonari.Index(library.encode([*rows.text]), "cosine").query(
        library.encode(queries), 4
    )
    np.testing.assert_allclose(model.decide(queries).distances, expected[0], atol=1e-5)
    assert model.decide([""]).rejected.all()
    assert (tmp_path / "m").stat().st_size < (text_encoder / "model.safetensors").stat().st_size
    added = model.with_rows([{"text": "jazz radio", "intent": "new"}])
    assert added.explain(["jazz radio"])[0].neighbors[0].values == {"text": "jazz radio"}


@pytest.mark.parametrize(("telling", "scale"), [("direction", "centred"), ("length", "none")])
def test_vectors_are_centred_where_that_does_better(
    telling, scale, text_encoder, tmp_path, monkeypatch, rng
):
    """The network's vectors share a large part. Centring keeps only the direction of the rest."""
    from tonari.encoding.pretrained import networks

    y, rest = np.arange(300) % 3, rng.standard_normal((300, 47))
    if telling == "direction":  # the few shortest rows are nearest to all, and say nothing
        rest = 0.01 * (rest + 3 * np.eye(47)[y]) * np.where(np.arange(300) < 12, 0, 1)[:, None]
    else:  # three rings
        rest = normalize(rest * (np.arange(47) < 2)) * 0.1 * (2 + y[:, None])
    vectors = normalize(np.column_stack([np.ones(300), rest])).astype(np.float32)

    def embed(_network, texts, _jobs):
        return vectors[[int(text[4:] or 0) for text in texts]], [False] * len(texts)

    monkeypatch.setattr(networks.TextNetwork, "embed", embed)
    texts = [f"row {at}" for at in range(300)]
    rows = pd.DataFrame({"text": texts, "y": y})[:290]
    tonari.train(rows, text="text", embed=text_encoder, k=4).save(tmp_path / "m")
    model, centre = tonari.load(tmp_path / "m"), vectors[:290].mean(axis=0) * (scale == "centred")
    assert model.describe()["scale"] == scale
    expected = tonari.Index(vectors[:290] - centre, "cosine").query(vectors[290:] - centre, 4)
    np.testing.assert_allclose(model.decide(texts[290:]).distances, expected[0], atol=1e-3)
    assert model.decide([""]).rejected.all()


def test_text_is_embedded_once_and_long_text_gets_a_notice(text_encoder, embedded, cache, rng):
    rows = messages(60).assign(amount=rng.random(60))
    rows.loc[7, "text"] = "rain " * 30
    options = {"embed": text_encoder, "distance": "plain"}
    found = tonari.evaluate(rows, "intent", cv=2, **options)
    assert (found.text, found.columns) == (["text"], ["text", "amount"])
    assert any("row 8, are longer than the encoder takes" in notice for notice in found.notices)
    assert "row 8" in "".join(tonari.train(rows, "intent", **options).notices)
    assert sum(embedded) == 61  # with the empty text
    stored = (cache / "vectors.sqlite").read_bytes()
    found.model.predict({"text": "private words", "amount": 1})
    assert (cache / "vectors.sqlite").read_bytes() == stored


def test_a_broken_cache_costs_only_time(text_encoder, write, caplog):
    write("not a database", "cache/vectors.sqlite")
    assert len(tonari.train(messages(30), embed=text_encoder).ids) == 30
    assert "Vectors are not cached" in caplog.text


def test_photos_reach_the_encoder_at_its_own_size(photo_encoder, photos):
    import transformers

    processor = transformers.ViTImageProcessorPil.from_pretrained(photo_encoder)
    model = tonari.train(photos, embed=photo_encoder, k=24, weights="distance")
    inputs = processor([Image.open(photos / name) for name in model.ids], return_tensors="pt")
    network = transformers.ViTModel.from_pretrained(photo_encoder)
    vectors = network(**inputs).last_hidden_state[:, 0].detach().numpy()
    expected = tonari.Index(vectors, "cosine").query(vectors[:1], 24)[0]
    for photo in (photos / model.ids[0], Image.open(photos / model.ids[0])):
        np.testing.assert_allclose(model.decide(photo).distances, expected, atol=1e-6)


def test_the_commands_take_photos_and_skip_unreadable_ones(photo_encoder, photos, embedded, write):
    write(b"no image", "photos/red/bad.jpg")
    write((photos / "red/2.png").read_bytes()[:200], "photos/red/cut.png")
    report, path, stages = photos.parent / "a.html", photos.parent / "m", set()
    found = result_of("evaluate", photos, "--embed", photo_encoder, "--report", report)
    assert (found["accuracy"], found["n_train"] + found["n_test"]) == (1, 24)
    assert [sum(name in each for each in found["notices"]) for name in ("bad", "cut")] == [1, 1]
    with progress.watching(lambda done, total, stage: stages.add((stage, total))):
        tonari.train(photos, embed=photo_encoder).save(path)
    assert (sum(embedded), max(embedded) <= 16, ("Embedding", 26) in stages) == (24, True, True)

    rows = table_of("predict", path, photos, "--explain")
    assert [row["prediction"] for row in rows] == [row["file"].split("/")[0] for row in rows]
    assert (len(rows), "base64" in rows[0]["neighbors"]) == (24, False)
    shutil.copytree(photos / "blue", photos.parent / "more/navy")
    updated = result_of("train", photos.parent / "more", "--update", path, "-o", f"{path}2")
    assert updated["classes"] == ["blue", "navy", "red"]


def test_a_request_holds_a_photo_in_base64_and_never_a_path(photo_encoder, photos):
    predictor = tonari.train(photos, embed=photo_encoder)._predictor

    def ask(image):
        body = json.dumps({"rows": [{"image": image}], "explain": True})
        return json.loads(
            answer(predictor, predict_request.parse(body, allows_explanations=True))[0]
        )

    content = base64.b64encode((photos / "blue/1.png").read_bytes()).decode()
    found = ask(content)
    assert found == ask(f"data:image/png;base64,{content}")
    assert found["prediction"] == "blue"
    assert found["neighbors"][0]["values"]["image"].startswith("data:image/jpeg;base64,")
    for bad in (str(photos / "blue/1.png"), content[:80], None):
        with pytest.raises(ValueError, match="Cannot read the image of row 1"):
            ask(bad)


def test_an_array_of_images_is_embedded_and_its_report_has_thumbnails(photo_encoder, tmp_path):
    digits = tonari.datasets.noisy_digits()
    tonari.evaluate(digits.images[::8], digits.y[::8], embed=photo_encoder).save_report(
        tmp_path / "a"
    )
    assert 'src="data:image/jpeg' in (tmp_path / "a").read_text()


def test_what_an_encoder_cannot_take_is_refused(text_encoder, photo_encoder, photos, tmp_path):
    messages(30).to_csv(table := tmp_path / "a.csv", index=False)
    assert "takes no photos" in error_of("evaluate", photos, "--embed", text_encoder)
    assert "as a text encoder" in error_of("evaluate", table, "--embed", photo_encoder)
    assert "not for --embed" in error_of("evaluate", photos, "--embed", photo_encoder, "--deskew")
    with pytest.raises(ValueError, match="holds rows of numbers"):
        tonari.train(np.eye(4), [0, 1, 0, 1], embed=text_encoder)
    run("train", table, "-o", tmp_path / "m")
    assert "without --embed" in error_of("predict", tmp_path / "m", table, "--embed", text_encoder)


def test_a_removed_row_leaves_the_cache(text_encoder, photo_encoder, photos, cache):
    for model in (
        tonari.train(messages(30), "intent", embed=text_encoder, k=3, distance="plain"),
        tonari.train(photos, embed=photo_encoder, k=3, distance="plain"),
    ):
        values = model._contents.values
        traces = [values.vectors[0].tobytes()[:32], values.documents[0, 0].encode()[-60:-20]]
        traces = traces if values.documents[0, 0].startswith("data:") else traces[:1]
        assert all(trace in (cache / "vectors.sqlite").read_bytes() for trace in traces)
        fewer = model.without_rows(model.ids[:1])
        left = b"".join(path.read_bytes() for path in cache.iterdir())
        assert not any(trace in left for trace in traces)
        assert values.vectors[1].tobytes()[:32] in left
        assert len(fewer.retrained().ids) == len(model.ids) - 1


def test_rows_with_no_label_are_cleaned_by_their_vectors(text_encoder, photo_encoder, photos):
    rows = messages(40).iloc[:, :1].drop_duplicates()
    for table in (rows, rows.assign(size=np.arange(len(rows)) % 3 / 2)):
        found = tonari.find_matches(table[5:8], table, embed=text_encoder)
        assert (found.right_id.tolist(), found.is_match.all()) == ([6, 7, 8], True)
    found = tonari.find_matches(rows, rows, embed=text_encoder, exact=rows.columns[0], k=2)
    assert found.left_id.tolist() == found.right_id.tolist()
    shutil.copy(photos / "blue/1.png", photos / "copy.png")
    groups = tonari.find_duplicates(photos, embed=photo_encoder).set_index("id").group
    assert groups["copy.png"] == groups["blue/1.png"] != groups["red/2.png"]
    found = tonari.find_outliers(photos, reference=photos / "red", embed=photo_encoder)
    assert not found.id[:13].str.startswith("red").any()
