"""The entscore command, with BLEU scoring one pair of candidates at a time as other metrics do."""

from dataclasses import replace

from entscore.cli import main
from entscore.metrics import BUILT_IN, bleu

BUILT_IN[BUILT_IN.index(bleu.METRIC)] = replace(bleu.METRIC, pairwise=None)
main()
