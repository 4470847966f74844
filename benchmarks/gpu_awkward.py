"""Times `device="cuda"` on untidy tables, on tied rows, and under the inner product.

python -m benchmarks.gpu_awkward [cliffs] [ties] [product]
"""

import functools
import sys

import numpy as np
import torch

import tonari
from benchmarks import gpu, ugly_tables, workloads
from benchmarks.timing import best_times, print_header, print_row
from tonari.search.searcher import Searcher

K = 10


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"


def cliffs() -> None:
    """Build and search, beside the float32 product and `topk`."""
    print_header("Change", "Tonari", "Rows verified", "float32 product", "Its wrong lists")
    for title, change in ugly_tables.CHANGES.values():
        X, Q = (torch.from_numpy(rows).cuda() for rows in workloads.ugly(change)[::2])

        def ours(X: gpu.Tensor = X, Q: gpu.Tensor = Q) -> tuple:
            return Searcher(X, device="cuda").nearest(Q, K)

        def theirs(X: gpu.Tensor = X, Q: gpu.Tensor = Q) -> gpu.Tensor:
            return gpu.product_and_topk(X, torch.float32)(Q, K).cpu()

        distances, indices, work = ours()
        gpu.check_against_scan(X, Q, distances, indices)
        times = map(_milliseconds, best_times({"ours": ours, "theirs": theirs}).values())
        wrong = gpu.share_wrong(theirs().cuda(), indices, leaves_one_out=False)
        print_row(title, next(times), f"{work[1] // len(Q):,}", next(times), f"{wrong:.0%}")


def ties() -> None:
    """Predict 10,000 queries from a million rows of small whole numbers."""
    print_header("Rows", "first", "share")
    for columns, values in ((64, 4), (8, 4), (4, 4)):
        rng = np.random.default_rng(0)
        X, Q = (rng.integers(values, size=(n, columns), dtype=np.uint8) for n in (10**6, 10**4))
        y, jobs = rng.integers(10, size=len(X)), {}
        for rule in ("first", "share"):
            model = tonari.KNeighborsClassifier(K, tied_neighbors=rule, device="cuda").fit(X, y)
            jobs[rule] = functools.partial(model.predict, Q)
        times = map(_milliseconds, best_times(jobs, rounds=3).values())
        print_row(f"{columns} columns of {values} values", *times)


def product() -> None:
    print_header("Rows", "Tonari", "float32 product, `topk`")
    for columns in (768, 128):
        X, Q = gpu.rows_and_queries("gaussian", columns)
        X *= torch.randn(len(X), 1, device="cuda").mul(0.25).exp()
        index = tonari.Index(X, "inner_product", device="cuda")

        def theirs(X: gpu.Tensor = X, Q: gpu.Tensor = Q) -> gpu.Tensor:
            return torch.cat(
                [(some @ X.T).topk(K).indices for some in Q.split(gpu.PEER_CHUNK)]
            ).cpu()

        exact = (Q[: gpu.CHECKED_QUERIES].double() @ X.double().T).topk(K).indices.cpu()
        np.testing.assert_array_equal(index.query(Q, K)[1][: len(exact)], exact)
        times = best_times({"ours": functools.partial(index.query, Q, K), "theirs": theirs})
        print_row(f"Gaussian × {columns}, at random lengths", *map(_milliseconds, times.values()))


if __name__ == "__main__":
    for part in (cliffs, ties, product):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
