"""Whether a column that looks like an ID, or like free text, goes with the labels after all."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg
from scipy.stats import chi2

from tonari._utils.arrays import Array, sample_of
from tonari.encoding.text.topics import Topics
from tonari.encoding.text.words import are_words

SIGNIFICANCE = 1e-4
MIN_ROWS, MAX_TEXTS = 30, 2000
SHUFFLES, MIN_DEVIATIONS = 20, 5


def _repeats_agree(codes: Array, strata: Array) -> bool:
    """Whether rows of one code share a stratum more often than they do with the strata shuffled."""

    def agreement(strata: Array) -> float:
        pairs, sizes = np.unique(codes * count + strata, return_counts=True)
        return float(
            (sizes * (sizes - 1) / by_code[pairs // count] / by_stratum[pairs % count]).sum()
        )

    count, by_code, by_stratum = strata.max() + 1, np.bincount(codes), np.bincount(strata)
    random = np.random.default_rng(0)
    by_chance = [agreement(random.permutation(strata)) for _ in range(SHUFFLES)]
    return bool(agreement(strata) > np.mean(by_chance) + MIN_DEVIATIONS * np.std(by_chance) + 1e-9)


def _words_differ(texts: Array, strata: Array) -> bool:
    """Whether the strata differ in their texts, by Pillai's trace."""
    some = sample_of(len(texts), MAX_TEXTS)
    if not (topics := Topics.of(texts[some])):
        return False
    features, strata = topics.features(texts[some]).astype(np.float64), strata[some]
    basis = scipy.linalg.orth(features - features.mean(axis=0), 1e-5)
    by_stratum = pd.DataFrame(basis).groupby(strata)
    trace = (by_stratum.sum() ** 2).sum(axis=1) @ (1 / by_stratum.size())
    return bool(
        chi2.sf((len(some) - 1) * trace, basis.shape[1] * (len(by_stratum) - 1)) < SIGNIFICANCE
    )


def is_telling(cells: Any, strata: Array) -> bool:
    """Whether a column of training rows says more of their `strata` than chance would."""
    codes, distinct = pd.factorize(cells, sort=True)
    order = np.lexsort((strata, codes))[np.sum(codes < 0) :]  # the rows' own order must not matter
    codes, strata = codes[order].astype(np.int64), strata[order]
    if len(codes) < MIN_ROWS:
        return False
    if 2 * len(distinct) <= len(codes) and _repeats_agree(codes, strata):
        return True
    is_text = cells.dtype == object and are_words(distinct)
    return is_text and _words_differ(np.asarray(distinct, object)[codes], strata)
