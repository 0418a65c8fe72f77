"""An explanation as text."""

import json
from typing import Any

from entscore.report.table import Table, csv_text, render


def format_explanation(result: dict[str, Any], form: str) -> str:
    if form == "json":
        return json.dumps(result, indent=2) + "\n"
    if form == "csv":
        shared = {key: result[key] for key in ("entscore", "under_initial_context", "signature")}
        return csv_text([{**row, **shared} for row in result["sentences"] or [{}]])
    rows = [[str(n), row["text"], *_figures(row)] for n, row in enumerate(result["sentences"], 1)]
    has_verdicts = any("fit" in row for row in result["sentences"])
    header = ["Fault", "Fit"] if has_verdicts else ["Without it", "Change"]
    table = Table(["", "Sentence", *header], rows, result["context"], 3 if has_verdicts else 2)
    lines = [f"EntScore: {result['entscore']:.1f}"]
    if result["under_initial_context"] is not None:
        lines.append(f"Under the initial context: {result['under_initial_context']:.1f}")
    if result["reason"]:
        lines.append(f"The judge's reason: {result['reason']}")
    if result["objects_to"]:
        lines.append(f"The judge objects to sentence {result['objects_to']}.")
    else:
        lines.append("The judge objects to no single sentence.")
    return render(form, [table], lines, result["signature"])


def _figures(row: dict[str, Any]) -> list[str]:
    if "fit" in row:
        return [(row["fault"] or "").replace("_", " "), f"{row['fit']:.1f}"]
    return [f"{row['without']:.1f}", f"{row['change']:+.1f}"]
