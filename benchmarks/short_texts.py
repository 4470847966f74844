"""Exact top 5 of short texts among as many others, beside sparse_dot_topn, on one thread.

python -m benchmarks.short_texts [--rows 100000] [--queries 100000]
"""

import argparse
import itertools
import resource
import time
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import tonari
from benchmarks.data import public
from benchmarks.timing import print_header, print_row

K = 5


def addresses(count: int, rng: np.random.Generator) -> list[str]:
    """Names and addresses, each part drawn on its own from Febrl's."""
    people = pd.read_csv(public("matching/febrl3.csv.gz"), dtype=str)
    parts = ("given_name", "surname", "street_number", "address_1", "suburb")
    drawn = [rng.choice(people[part].dropna().to_numpy(), count) for part in parts]
    return list(map(" ".join, zip(*drawn, strict=True)))


def requests(count: int, rng: np.random.Generator) -> list[str]:
    """Sentences in which each word follows the last as it does somewhere in CLINC150."""
    following = defaultdict(list)
    for path in sorted(public("clinc150").glob("*.csv*")):
        for text in pd.read_csv(path)["text"]:
            for word, then in itertools.pairwise(["", *text.split(), ""]):
                following[word].append(then)

    def sentence() -> str:
        words = [""]
        while word := following[words[-1]][int(rng.random() * len(following[words[-1]]))]:
            words.append(word)
        return " ".join(words[1:16])

    return [sentence() for _ in range(count)]


def main() -> None:
    from sparse_dot_topn import sp_matmul_topn

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=100_000)
    asked = parser.parse_args()
    print_header("Texts", "Tonari, s", "sparse_dot_topn, s", "Speed", "Largest gap", "Peak MB")
    for make in (addresses, requests):
        texts = make(asked.rows + asked.queries, np.random.default_rng(0))
        vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(texts)
        rows, queries = vectors[: asked.rows], vectors[asked.rows :]
        del texts, vectors
        tonari.Index(rows[:5000], "cosine").query(queries[:100], K)  # loads the kernels
        start = time.process_time()
        distances, _ = tonari.Index(rows, "cosine", n_jobs=1).query(queries, K)
        ours = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # of the whole process
        rows, queries = rows.astype(np.float32).T.tocsr(), queries.astype(np.float32)  # its fastest
        start = time.process_time()
        found = sp_matmul_topn(queries, rows, K, sort=True)
        theirs = time.process_time() - start
        gap = np.abs(found.sum(axis=1).A1 - (1 - distances).sum(axis=1)).max()
        cells = f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×", f"{gap:.0e}", f"{peak:.0f}"
        print_row(make.__name__, *cells)


if __name__ == "__main__":
    main()
