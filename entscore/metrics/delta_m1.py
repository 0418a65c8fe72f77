"""Whether BARTScore finds a prediction closer to the references than to the original ending."""

from entscore.metrics.bartscore import COUNT, LIKELIHOODS, TO_ORIGINAL, TO_REFERENCES
from entscore.metrics.base import Metric
from entscore.stats.arrays import Floats


def _gap(totals: Floats) -> Floats:
    return (totals[:, TO_REFERENCES] - totals[:, TO_ORIGINAL]) / totals[:, COUNT]


METRIC = Metric(
    "delta_m1",
    "Delta M1",
    ("references", "original_ending"),
    (LIKELIHOODS,),
    _gap,
    formula={"of": "references-original"},
    is_percentage=False,
)
