"""A learned distance: small networks, trained so that a soft vote of near rows predicts well.

`learn` is the way in. It fits the `inputs`, cuts the rows into parts (`folds`), trains each
`network` (`training`) against a `target` through the `soft_vote`, and joins them into a `map`.
"""

from tonari.encoding.learned.folds import MIN_ROWS, why_too_small
from tonari.encoding.learned.learner import Fold, Learned, learn, plain_map
from tonari.encoding.learned.map import LearnedMap

__all__ = ["MIN_ROWS", "Fold", "Learned", "LearnedMap", "learn", "plain_map", "why_too_small"]
