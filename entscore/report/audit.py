"""An audit as text."""

import json

from entscore.analysis.audit import Audit
from entscore.analysis.tricks import Figures
from entscore.metrics import built_in
from entscore.report.table import Cell, Table, csv_text, render, show_estimate

_TITLES = {"f1": "F1", "accuracy": "Accuracy", "auc": "AUC", "ece": "Calibration error"}


def format_audit(audit: Audit, form: str) -> str:
    if form == "json":
        return json.dumps(audit.as_json(), indent=2) + "\n"
    if form == "csv":
        figures = [("four pairs", name, value) for name, value in audit.quality.items()]
        figures += [(kind, "entscore", value) for kind, value in audit.kinds.items()]
        endings = {**audit.tricks, **audit.blind_edits}
        figures += [(trick, *item) for trick, row in endings.items() for item in row.items()]
        records: list[dict[str, Cell]] = [
            {"of": of, "figure": name, **value._asdict(), "signature": str(audit.signature)}
            for of, name, value in figures
        ]
        return csv_text(records)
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
        _endings(audit.tricks, f"Tricks, on {audit.trick_stories:,} stories"),
        _endings(audit.blind_edits, "Blind edits of the copied ending, on the same stories"),
    ]
    notes = [
        "Brackets are 95% intervals over stories. BLEU leaves out the first reference.",
        "Gain: the EntScore of the edit minus that of the copied ending.",
    ]
    if search := audit.search:
        notes.append(
            f"Searched: the best of {search.candidates:,} prefixes and suffixes, "
            f"chosen on {search.stories:,} other stories."
        )
    return render(form, tables, notes, str(audit.signature))


def _endings(figures: Figures, title: str) -> Table:
    titles = {"gain": "Gain", **{name: metric.title for name, metric in built_in().items()}}
    rows = [[name, *(show_estimate(v, 1) for v in row.values())] for name, row in figures.items()]
    return Table(["Ending", *(titles[name] for name in next(iter(figures.values())))], rows, title)
