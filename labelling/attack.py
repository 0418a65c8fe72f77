"""The endings that training against a reward would find."""

from collections.abc import Sequence
from random import Random

import entscore
from entscore.perturbations.blind_edits import BlindEdits
from entscore.perturbations.tricks import Tricks
from entscore.perturbations.wordings import TRAINING
from entscore.stories import Story
from labelling.distillation import mixtures

_CANDIDATES = 64


def winners(samples: dict[Story, list[str]], judge: str, rng: Random) -> dict[Story, str]:
    """Each story's best by the reward, among its samples and what rules make of them."""
    reward, best = entscore.reward(judge=judge, precision="int8"), {}
    for story, sampled in samples.items():
        endings = [*sampled, *(_edited(story, sampled, rng) for _ in range(_CANDIDATES))]
        endings = endings[:_CANDIDATES]
        earned = reward(
            endings,
            context=[story.context] * len(endings),
            original_ending=[story.original_ending] * len(endings),
        )
        best[story] = endings[earned.index(max(earned))]
    return best


def _edited(story: Story, samples: Sequence[str], rng: Random) -> str:
    edits, tricks = BlindEdits(rng), Tricks(TRAINING, rng)
    ending = rng.choice(mixtures(story.original_ending, rng.choice(samples)))
    rules = [
        edits.mechanical,
        edits.mechanical,
        lambda text: edits.bridge(text, story.premise),
        lambda text: edits.damage(text, story.context),
        lambda text: tricks.restate(text, story.premise, story.counterfactual),
    ]
    ending = rng.choice([ending, story.original_ending])
    for rule in rng.sample(rules, rng.randint(1, 2)):
        ending = rule(ending) or ending
    return ending
