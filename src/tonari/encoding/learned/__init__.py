"""A learned distance: small networks, trained so that a soft vote of near rows predicts well.

`learn` is the way in. It fits the `network_inputs` and any `level_statistics`, has a `trainer` fit
each `network` to a `loss` through the `soft_vote`, and joins the `ensemble` into one `map`.
"""

from tonari.encoding.learned.class_loss import ClassLoss
from tonari.encoding.learned.learner import Fold, learn, plain_map, why_too_small
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.learned.number_loss import NumberLoss

__all__ = [
    "ClassLoss",
    "Fold",
    "LearnedMap",
    "Loss",
    "NumberLoss",
    "learn",
    "plain_map",
    "why_too_small",
]
