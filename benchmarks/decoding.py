"""The batched DELOREAN against the plain one."""

from collections.abc import Iterator

from benchmarks.common import Result, seconds, stories
from benchmarks.plain_delorean import PlainDelorean
from entscore.models.loading import load_tokenizer, load_whole_model
from entscore.models.source import find_model
from entscore.settings import Settings
from entscore.systems.delorean import GRID, PAPER_LM
from entscore.systems.delorean.writer import SentenceWriter


def delorean(model: str = PAPER_LM.default) -> Iterator[Result]:
    """Both write the eight candidates of the same four stories. Neither ranks them."""
    lm, some = find_model(model), stories(4)
    network = load_whole_model("AutoModelForCausalLM", lm, Settings(device="cpu"))
    parts = (network, load_tokenizer(lm), GRID)
    writer, plain = SentenceWriter(*parts), PlainDelorean(*parts)
    ours = seconds(lambda: list(writer.write(some, len(some) * len(GRID.runs), lambda _: None)))
    theirs = seconds(lambda: [plain.candidates(story) for story in some])
    yield Result(
        "DELOREAN against the plain version",
        f"{theirs / ours:.1f}x",
        "5x",
        f"{ours / len(some):.3g} and {theirs / len(some):.3g} s a story",
    )
