"""Accuracy and time from raw text and photographs.

python -m benchmarks.documents [words] [packages] [sentences] [photos] [memory]

`packages` reads Debian's package descriptions from apt. The last three need the embed extra.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import tonari
from benchmarks import data
from benchmarks.timing import measured_python, print_header, print_row, timed

MINILM, DINOV2 = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
SECTIONS, PACKAGES_EACH = 25, 400
TIMED_TEXTS, TIMED_PHOTOS = 3000, 96


def _clinc() -> tuple[Any, Any]:
    parts = (pd.read_csv(data.public(f"clinc150/{name}.csv.gz")) for name in ("train", "test"))
    train, test = (part[part.intent != "oos"] for part in parts)
    return train, test


def _print_accuracy(title: str, train: Any, test: Any, truth: Any, **options: Any) -> None:
    start = time.perf_counter()
    predicted = tonari.train(train, **options).predict(test)
    print_row(title, f"{np.mean(predicted == truth):.2%}", f"{time.perf_counter() - start:.0f} s")


def _compare_on_words(title: str, train: Any, test: Any) -> None:
    print_header(title, "Accuracy", "Train and predict")
    _print_accuracy("`--distance plain`", train, test, test.iloc[:, 1], distance="plain")
    _print_accuracy("No options", train, test, test.iloc[:, 1])
    terms = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True),
    )
    machine, seconds = timed(make_pipeline(terms, LinearSVC()).fit, train.text, train.iloc[:, 1])
    print_row(
        "A linear SVM", f"{machine.score(test.text, test.iloc[:, 1]):.2%}", f"{seconds:.0f} s"
    )


def words() -> None:
    _compare_on_words("CLINC150", *_clinc())


def debian_packages() -> list[Any]:
    """The one-line descriptions of the largest sections, split into training and test."""
    entries = subprocess.check_output(["apt-cache", "dumpavail"], text=True).split("\n\n")
    fields = (dict(line.partition(": ")[::2] for line in entry.splitlines()) for entry in entries)
    rows = [(each.get("Description"), each.get("Section")) for each in fields]
    table = pd.DataFrame(rows, columns=["text", "section"]).dropna().drop_duplicates("text")
    table = table[table.section.isin(table.section.value_counts().index[:SECTIONS])]
    table = table.sample(frac=1, random_state=0).groupby("section").head(PACKAGES_EACH)
    return train_test_split(table, stratify=table.section, random_state=0)


def packages() -> None:
    _compare_on_words("Debian's sections", *debian_packages())


def _print_times(title: str, ours: Any, bare: Any) -> None:
    """Both networks are loaded, and `predict` uses no cache. They take turns."""
    times = np.array([[timed(job)[1] for job in (ours, bare)] for _ in range(2)]).min(axis=0)
    print_header("Work", "Tonari, with its search", "The bare library", "Ratio")
    print_row(title, *(f"{seconds:.1f} s" for seconds in times), f"{times[0] / times[1]:.2f}")


def sentences() -> None:
    from sentence_transformers import SentenceTransformer

    (train, test), (X, y, Q, truth) = _clinc(), data.clinc150()
    print_header("CLINC150", "Accuracy", "Train and predict")
    _print_accuracy("`--embed`, plain", train, test, test.intent, embed=MINILM, distance="plain")
    _print_accuracy(
        "`--embed`, cached, and learned", train, test, test.intent, embed=MINILM, distance="learned"
    )
    _print_accuracy(
        "The same vectors, from the .npz",
        (X, y),
        Q[: len(test)],
        truth[: len(test)],
        distance="plain",
    )
    model, library = tonari.train(train, embed=MINILM), SentenceTransformer(MINILM)
    texts = test.text.tolist()[:TIMED_TEXTS]
    _print_times(
        f"{len(texts):,} texts", lambda: model.predict(texts), lambda: library.encode(texts)
    )


def photos() -> None:
    import torch
    import transformers

    path = data.public("cifar10-sample.zip")
    print_header("CIFAR-10 sample", "Accuracy", "Evaluate")
    for title, options in (("Pixels", {}), ("`--embed`", {"embed": DINOV2, "distance": "plain"})):
        found, seconds = timed(lambda options=options: tonari.evaluate(path, **options))
        print_row(title, f"{found.accuracy:.2%}", f"{seconds:.0f} s")
    processor = transformers.AutoImageProcessor.from_pretrained(DINOV2)
    network = transformers.AutoModel.from_pretrained(DINOV2)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
        archive.extractall(folder, archive.namelist()[:TIMED_PHOTOS])
        files = sorted(Path(folder).rglob("*.jpg"))

        @torch.inference_mode()
        def bare() -> None:
            for start in range(0, len(files), 16):
                batch = [Image.open(file).convert("RGB") for file in files[start : start + 16]]
                network(**processor(batch, return_tensors="pt"))

        _print_times(f"{len(files)} photos", lambda: found.model.predict(folder), bare)


def memory() -> None:
    """Peak memory of `tonari train`. A network of one small layer keeps this quick."""
    import transformers

    print_header("Photos of 640 × 480", "Peak memory")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"hidden_size": 384, "num_hidden_layers": 1, "num_attention_heads": 6}
        transformers.ViTModel(transformers.ViTConfig(patch_size=112, **sizes)).save_pretrained(
            folder
        )
        transformers.ViTImageProcessorPil().save_pretrained(folder)
        for count in (300, 3000):
            with zipfile.ZipFile(path := Path(folder, f"{count}.zip"), "w") as archive:
                for at in range(count):
                    small, file = rng.integers(256, size=(6, 8, 3), dtype=np.uint8), io.BytesIO()
                    Image.fromarray(small).resize((640, 480)).save(file, "JPEG")
                    archive.writestr(f"{at % 2}/{at}.jpg", file.getvalue())
            flags = path, "--embed", folder, "-k", "1", "-o", f"{path}.tonari"
            megabytes = measured_python("-m", "tonari", "train", *flags)[1]
            print_row(f"{count:,}", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TONARI_CACHE"]:
        for part in (words, packages, sentences, photos, memory):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
