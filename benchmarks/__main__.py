"""Run all benchmarks, or those named. Nothing else should be running."""

import sys

from benchmarks import (
    bertscore,
    commands,
    decoding,
    editing,
    gpu,
    judges,
    model_free,
    precisions,
    refusals,
    rivals,
    scaling,
    selection,
)
from entscore.cli.options import say
from entscore.report.table import Table, markdown_table

BENCHMARKS = {
    "startup": commands.startup,
    "bleu": commands.bleu,
    "commands": model_free.model_free,
    "statistics": commands.statistics,
    "refusals": refusals.refusals,
    "judge": judges.judge,
    "verdicts": judges.verdicts,
    "rivals": rivals.rivals,
    "precision": precisions.precision,
    "rounding": precisions.rounding,
    "reward": judges.reward,
    "gpu": gpu.gpu,
    "bertscore": bertscore.bertscore,
    "educat": editing.educat,
    "crowded": editing.crowded,
    "mbr": selection.mbr,
    "delorean": decoding.delorean,
    "scaling": scaling.scaling,
    "eval": commands.default_eval,
}

names = sys.argv[1:] or list(BENCHMARKS)
if not set(names) <= set(BENCHMARKS):
    sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
results = []
for name in names:
    for result in BENCHMARKS[name]():
        say("  ".join(result))
        results.append(result)
print(markdown_table(Table(["Work", "Measured", "Target", "Ours and the baseline"], results)))
