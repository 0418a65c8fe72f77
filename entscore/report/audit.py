"""An audit as text."""

import json

from entscore.analysis.audit import Audit
from entscore.analysis.labelled_audit import Agreement
from entscore.analysis.tricks import Figures
from entscore.metrics import built_in
from entscore.report.table import Cell, Table, csv_text, render, show_estimate

_TITLES = {
    "f1": "F1",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "ece": "Calibration error",
    "fit": "Share that fit",
    "sentence_auc": "AUC of sentences",
    "changed_auc": "AUC of kept against changed sentences",
    "gain": "Gain",
    "leftover": "Leftover",
    "new_error": "New error",
    "needless_edit": "Needless edit",
    "wordy": "Wordy against conflicts",
}


def format_audit(audit: Audit, form: str) -> str:
    if form == "json":
        return json.dumps(audit.as_json(), indent=2) + "\n"
    if form == "csv":
        return csv_text(_records(audit))
    tables, notes = [], ["Brackets are 95% intervals."]
    if audit.labelled:
        tables.append(_counted(audit.labelled, "Source", "Endings", "Model-labelled endings"))
    if audit.quality:
        rows = [
            [_TITLES[n], show_estimate(v, 3 if n == "ece" else 1)] for n, v in audit.quality.items()
        ]
        title = f"The four pairs of {audit.pairs // len(audit.kinds):,} stories"
        tables.append(Table(["Figure", "Value"], rows, title))
        rows = [[kind, show_estimate(value, 1)] for kind, value in audit.kinds.items()]
        tables.append(Table(["Pair", "EntScore"], rows))
    if audit.tricks:
        tables.append(_table(audit.tricks, "Ending", f"Tricks, on {audit.trick_stories:,} stories"))
        title = "Blind edits of the copied ending, on the same stories"
        tables.append(_table(audit.blind_edits, "Ending", title))
        notes.append("BLEU leaves out the first reference.")
        notes.append("Gain: the EntScore of the edit minus that of the copied ending.")
    if search := audit.search:
        notes.append(
            f"Searched: the best of {search.candidates:,} prefixes and suffixes, "
            f"chosen on {search.stories:,} other stories."
        )
    if audit.contrasts:
        title = "Contrasts of whatif: how often the good ending scores higher"
        tables.append(_counted(audit.contrasts, "Kind", "Stories", title))
        notes.append("An ending with a needless edit still fits, so 50 is no failure there.")
    return render(form, tables, notes, str(audit.signature))


def _records(audit: Audit) -> list[dict[str, Cell]]:
    rows = {
        **{f"labelled: {name}": row.figures for name, row in audit.labelled.items()},
        "four pairs": audit.quality,
        **{kind: {"entscore": value} for kind, value in audit.kinds.items()},
        **audit.tricks,
        **audit.blind_edits,
        **{f"contrasts: {name}": row.figures for name, row in audit.contrasts.items()},
    }
    return [
        {"of": of, "figure": name, **value._asdict(), "signature": str(audit.signature)}
        for of, row in rows.items()
        for name, value in row.items()
    ]


def _counted(rows: dict[str, Agreement], label: str, unit: str, title: str) -> Table:
    table = _table({name: row.figures for name, row in rows.items()}, label, title)
    cells = [[name, f"{rows[name].size:,}", *rest] for name, *rest in table.rows]
    return Table([label, unit, *table.header[1:]], cells, title)


def _table(figures: Figures, label: str, title: str) -> Table:
    titles = _TITLES | {name: metric.title for name, metric in built_in().items()}
    names = list(next(iter(figures.values())))
    rows = [
        [name, *(show_estimate(row[one], 1) if one in row else "" for one in names)]
        for name, row in figures.items()
    ]
    return Table([label, *(titles[name] for name in names)], rows, title)
