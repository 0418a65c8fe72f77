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
    rows = [
        [str(number), row["text"], f"{row['without']:.1f}", f"{row['change']:+.1f}"]
        for number, row in enumerate(result["sentences"], 1)
    ]
    table = Table(["", "Sentence", "Without it", "Change"], rows, result["context"], labels=2)
    lines = [f"EntScore: {result['entscore']:.1f}"]
    if result["under_initial_context"] is not None:
        lines.append(f"Under the initial context: {result['under_initial_context']:.1f}")
    if result["objects_to"]:
        lines.append(f"The score gains most without sentence {result['objects_to']}.")
    else:
        lines.append("The score does not gain by dropping any one sentence.")
    return render(form, [table], lines, result["signature"])
