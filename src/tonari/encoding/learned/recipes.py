"""The networks to train for some data, and how: every setting that was tuned is here."""

from typing import NamedTuple


class Recipe(NamedTuple):
    """One kind of network, and its training."""

    uses_bins: bool = False
    hidden: int = 96  # units
    width: int = 15  # of its space
    batch: int = 256  # candidates in a step
    queries: int = 256  # those of them that are also voted on
    steps: int = 600  # at most
    check_every: int = 20  # steps
    patience: int = 5  # checks
    rate: float = 0.01
    scale_rate: float = 0.03
    decay: float = 0.02
    scale_decay: float = 0.02
    dropout: float = 0.1
    noise: float = 0.0
    linear_size: float = 2.0
    second_size: float = 0.5
    averaging: float = 0.03


def recipes_for(
    rows: int, inputs: int, outcomes: int, *, is_sparse: bool, shares_scale: bool
) -> list[Recipe]:
    base = Recipe(width=15 if outcomes <= 8 else 31 if outcomes <= 40 else 127)
    if rows < 2000:
        base = base._replace(steps=300, check_every=8, batch=192, queries=192)
    if rows > 20_000:
        base = base._replace(
            steps=min(rows // 15, 6000),
            check_every=100,
            hidden=256,
            batch=512,
            queries=512,
            width=max(base.width, 31),
        )
    if is_sparse:
        return [base._replace(hidden=0, width=max(base.width, 63))]
    if shares_scale:
        return [base]
    return [base, base._replace(uses_bins=True)]
