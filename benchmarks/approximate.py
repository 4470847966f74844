"""Speed, recall and accuracy against eps.

python -m benchmarks.approximate
"""

import functools

import numpy as np

from benchmarks import data
from benchmarks.timing import best_times, print_header, print_row
from benchmarks.workloads import standardised_covertype
from tonari import KNeighborsClassifier
from tonari.search.searcher import Searcher

K = 10
EPS = (0, 0.1, 0.25, 0.5, 1, 2, 5)


def _report(title: str, split: data.Split) -> None:
    X, y, Q, truth = split
    X, Q = X.astype(np.float32), Q.astype(np.float32)
    searcher, model = Searcher(X), KNeighborsClassifier(K).fit(X, y)
    times = best_times({eps: functools.partial(searcher.nearest, Q, K, eps) for eps in EPS})
    exact = searcher.nearest(Q, K).distances
    print(f"\n{title}, {model.algorithm_}: the exact search takes {times[0]:.3f} s")
    print_header("eps", "Speed", "Recall", "Accuracy", "Worst ratio", "Rows examined", "Verified")
    for eps in EPS:
        lists = searcher.nearest(Q, K, eps)
        print_row(
            eps,
            f"{times[0] / times[eps]:.1f}×",
            f"{np.mean(lists.distances <= exact[:, -1:]):.1%}",
            f"{model.set_params(eps=eps).score(Q, truth):.2%}",
            f"{np.max(lists.distances[exact > 0] / exact[exact > 0]):.2f}",
            *(f"{count / len(Q):,.0f}" for count in lists.work),
        )


if __name__ == "__main__":
    _report("Fashion-MNIST", data.fashion_mnist())
    _report("Covertype, standardised", standardised_covertype())
