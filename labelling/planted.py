"""How many planted faults the three fault metrics find."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

from entscore.io.labelled import read_labelled
from entscore.judge.loading import lone_judge
from entscore.metrics.faults.conflicts import LEFTOVER, NEW_ERROR
from entscore.metrics.faults.needless import NEEDLESS_EDIT
from entscore.metrics.faults.rates import needless_edits, sentence_verdicts
from entscore.settings import Settings, check_choice
from entscore.support.notes import Notes


def found(data: str, settings: Settings, notes: Notes) -> dict[str, float]:
    """In per cent. A row's source is its fault, and the sentence that is not `o` holds it."""
    check_choice("data", data, ("dev", "test"))
    endings = read_labelled(str(Path(__file__).with_name(f"planted-{data}.jsonl")), notes)
    judge, cases = lone_judge(settings), [ending.case for ending in endings]
    outcomes = defaultdict(list)
    needless = needless_edits(cases, judge, notes)
    for ending, verdict, places in zip(endings, judge.judge(cases, notes), needless, strict=True):
        faults = [row["fault"] for row in sentence_verdicts(ending.case, verdict, places)]
        if ending.source == "none":
            outcomes["good endings accused of a needless edit"].append(NEEDLESS_EDIT in faults)
        else:
            place = ending.sentences.index(min(ending.sentences))
            outcomes[f"{ending.source} found in its sentence"].append(
                faults[place] == ending.source
            )
            if ending.source != NEEDLESS_EDIT:
                outcomes[f"{ending.source} found in its sentence, as either kind"].append(
                    faults[place] in (LEFTOVER, NEW_ERROR)
                )
        if ending.fits:
            outcomes["good endings accused of a conflict"].append(
                LEFTOVER in faults or NEW_ERROR in faults
            )
    return {name: 100 * fmean(values) for name, values in sorted(outcomes.items())}
