"""An audit as text."""

import json

from entscore.analysis.audit import Audit
from entscore.metrics import METRICS
from entscore.report.table import Cell, Table, csv_text, render, show_estimate

_TITLES = {"f1": "F1", "accuracy": "Accuracy", "auc": "AUC", "ece": "Calibration error"}


def format_audit(audit: Audit, form: str) -> str:
    if form == "json":
        return json.dumps(audit.as_json(), indent=2) + "\n"
    if form == "csv":
        figures = [("four pairs", name, value) for name, value in audit.quality.items()]
        figures += [(kind, "entscore", value) for kind, value in audit.kinds.items()]
        figures += [(trick, *item) for trick, row in audit.tricks.items() for item in row.items()]
        records: list[dict[str, Cell]] = [
            {"of": of, "figure": name, **value._asdict(), "signature": str(audit.signature)}
            for of, name, value in figures
        ]
        return csv_text(records)
    metrics = next(iter(audit.tricks.values()))
    tables = [
        Table(
            ["Figure", "Value"],
            [
                [_TITLES[n], show_estimate(v, 3 if n == "ece" else 1)]
                for n, v in audit.quality.items()
            ],
            f"The four pairs of {audit.stories:,} stories",
        ),
        Table(["Pair", "EntScore"], [[k, show_estimate(v, 1)] for k, v in audit.kinds.items()]),
        Table(
            ["Ending", *(METRICS[name].title for name in metrics)],
            [[n, *(show_estimate(v, 1) for v in row.values())] for n, row in audit.tricks.items()],
            f"Tricks, on {audit.trick_stories:,} stories",
        ),
    ]
    notes = ["Brackets are 95% intervals over stories. BLEU leaves out the first reference."]
    return render(form, tables, notes, str(audit.signature))
