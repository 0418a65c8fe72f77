"""Whether a prediction implies the counterfactual more than the references do, by BARTScore."""

from entscore.metrics.bartscore import (
    COUNT,
    LIKELIHOODS,
    REFERENCES_TO_COUNTERFACTUAL,
    TO_COUNTERFACTUAL,
)
from entscore.metrics.base import Metric
from entscore.stats.arrays import Floats


def _gap(totals: Floats) -> Floats:
    return (totals[:, TO_COUNTERFACTUAL] - totals[:, REFERENCES_TO_COUNTERFACTUAL]) / totals[
        :, COUNT
    ]


METRIC = Metric(
    "delta_m2",
    "Delta M2",
    ("references", "context"),
    (LIKELIHOODS,),
    _gap,
    formula={"of": "prediction-references"},
    is_percentage=False,
)
