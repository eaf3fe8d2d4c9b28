"""The rule by which a worker, simulated or real, starts no more tasks than it has room for."""

from typing import Iterable, Sequence

# A scheduler adds up the same needs in another order.
_ROUNDING = 1 + 1e-9


def fit_together(needs: Iterable[Sequence[float]], resources: Sequence[float]) -> bool:
    return all(sum(amounts) <= has * _ROUNDING for amounts, has in zip(zip(*needs), resources))
