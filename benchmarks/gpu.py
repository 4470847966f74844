"""Times `device="cuda"` beside PyTorch and flashlib, with the data already on the GPU.

python -m benchmarks.gpu [WORKLOAD ...] [--rounds N]

`benchmarks.gpu_awkward` has untidy tables, ties and the inner product.
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import triton

import tonari

Tensor = Any
Search = Callable[[Tensor, int], Tensor]  # from queries and k to row numbers

ROWS, QUERIES = 1 << 20, 10_240
CLUSTERS, CLUSTER_SPREAD = 1024, 4.0  # centres are this many times as spread out as their rows
PEER_CHUNK = 1024  # queries
FLASHLIB_LARGEST_K = 11
CHECKED_QUERIES = 32
PRODUCT_SIDE = 8192
OURS = "Tonari"


class Workload(NamedTuple):
    kind: str
    columns: int
    k: int
    leaves_one_out: bool = False

    def __str__(self) -> str:
        own = ", leave-one-out" * self.leaves_one_out
        return f"{self.kind.capitalize()} × {self.columns}, k = {self.k}{own}"


WORKLOADS = {
    f"{kind}{columns}-k{k}": Workload(kind, columns, k)
    for columns in (768, 128)
    for k in (10, 200)
    for kind in ("gaussian", "clustered")
} | {"leave-one-out": Workload("gaussian", 768, 10, leaves_one_out=True)}


def rows_and_queries(kind: str, columns: int) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    points = torch.randn(ROWS + QUERIES, columns, device="cuda")
    if kind == "clustered":
        centres = CLUSTER_SPREAD * torch.randn(CLUSTERS, columns, device="cuda")
        points += centres[torch.randint(CLUSTERS, (len(points),), device="cuda")]
    return points[:ROWS], points[ROWS:]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = work(*arguments)
    torch.cuda.synchronize()
    return time.perf_counter() - start, result


def product_rate() -> float:
    """Operations a second of a large float16 product, over about as long as one search takes."""
    a, b = torch.randn(2, PRODUCT_SIDE, PRODUCT_SIDE, device="cuda", dtype=torch.float16)
    out, repeats = torch.empty_like(a), 20
    times = [
        timed(lambda: [torch.mm(a, b.T, out=out) for _ in range(repeats)])[0] for _ in range(6)
    ]
    return 2 * PRODUCT_SIDE**3 * repeats / statistics.median(times[1:])


def product_and_topk(X: Tensor, dtype: Any) -> Search:
    rows, biases = X.to(dtype), (X.square().sum(dim=1) / -2).to(dtype)

    def search(queries: Tensor, k: int) -> Tensor:
        chunks = queries.to(dtype).split(PEER_CHUNK)
        return torch.cat([torch.addmm(biases, chunk, rows.T).topk(k).indices for chunk in chunks])

    return search


def flash_knn(X: Tensor) -> Search:
    import flashlib

    rows = X.half()
    return lambda queries, k: flashlib.flash_knn(queries.half(), rows, k, return_distances=False)


def scan(X: Tensor, query: Tensor) -> Tensor:
    """The one distance to every row, in plain PyTorch."""
    terms = (X.double() - query.double()).square_().view(len(X), -1, 8)
    a, b, c, d, e, f, g, h = sum(terms.unbind(dim=1)).unbind(dim=1)
    return (((a + e) + (c + g)) + ((b + f) + (d + h))).sqrt()


def check_against_scan(X: Tensor, Q: Tensor | None, distances: Any, indices: Any) -> None:
    for query in np.linspace(0, len(indices) - 1, CHECKED_QUERIES, dtype=int):
        scanned = scan(X, (X if Q is None else Q)[query])
        if Q is None:
            scanned[query] = torch.inf
        expected = [part[: indices.shape[1]].cpu().numpy() for part in scanned.sort(stable=True)]
        np.testing.assert_array_equal(indices[query], expected[1])
        np.testing.assert_array_equal(distances[query], expected[0])


def share_wrong(found: Tensor, exact: Any, *, leaves_one_out: bool) -> float:
    """Of lists that hold a wrong row. Their order is not held against them."""
    exact = torch.from_numpy(exact).cuda()
    if leaves_one_out:
        exact = torch.column_stack([exact, torch.arange(len(exact), device="cuda")])
    return float((found.sort().values != exact.sort().values).any(dim=1).double().mean())


def compare(workload: Workload, rounds: int) -> str:
    X, Q = rows_and_queries(workload.kind, workload.columns)
    k, is_own = workload.k + workload.leaves_one_out, workload.leaves_one_out
    builds = [timed(lambda: tonari.Index(X, device="cuda"))[0] for _ in range(rounds + 1)]
    index = tonari.Index(X, device="cuda")
    searches: dict[str, Search] = {
        OURS: lambda queries, _k: index.query(None if queries is X else queries, workload.k),
        "float32": product_and_topk(X, torch.float32),
        "float16": product_and_topk(X, torch.float16),
    }
    if importlib.util.find_spec("flashlib") and k <= FLASHLIB_LARGEST_K:
        searches["flashlib"] = flash_knn(X)
    for search in searches.values():
        search(Q, k)  # compiles

    times: dict[str, list[float]] = {name: [] for name in searches}
    found = {}
    for _ in range(1 if is_own else rounds):
        for name, search in searches.items():
            seconds, found[name] = timed(search, X if is_own else Q, k)
            times[name].append(seconds)
    check_against_scan(X, None if is_own else Q, *found[OURS])

    ours, rate = statistics.median(times[OURS]), product_rate()
    cells = [
        str(workload),
        f"{ours * 1e3:,.1f} ms",
        f"{statistics.median(builds[1:]) * 1e3:.1f} ms",
    ]
    for name in ("float32", "float16", "flashlib"):
        if name not in times:
            cells.append("not run")
            continue
        wrong = share_wrong(found[name], found[OURS][1], leaves_one_out=is_own)
        cells.append(f"{statistics.median(times[name]) / ours:.1f}× ({wrong:.2%})")
    bare = 2 * X.numel() * len(X if is_own else Q) / rate
    return f"| {' | '.join(cells)} | {ours / bare:.2f} ({rate / 1e12:.0f}) |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of: {', '.join(WORKLOADS)}")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    for key in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {key}")
    if not torch.cuda.is_available():
        parser.error("this benchmark needs an NVIDIA GPU")

    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton.__version__}"
    )
    print("Peers: their time over ours (their share of lists that hold a wrong row).\n")
    print("| Work | Query | Build | float32 | float16 | flashlib | Ours / bare product (TFLOP/s) |")
    print("|---|---|---|---|---|---|---|")
    for key in arguments.workloads or WORKLOADS:
        print(compare(WORKLOADS[key], arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
