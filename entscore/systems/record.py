"""The record that defines a system, and the plan of one run of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.systems.output import Output


@dataclass(frozen=True)
class SystemOption:
    """A flag of `generate`. Systems that share a name share all of it but the default."""

    name: str
    kind: type
    default: Any
    help: str
    metavar: str | None = None
    least: int | None = None


@dataclass(eq=False)
class Plan:
    """What a system is given beside the stories. `options` has a value for each of its options."""

    options: Mapping[str, Any]
    seed: int
    settings: Settings
    notes: Notes
    # Shows a line to the user, from any process of a launcher.
    tell: Callable[[str], None]
    # Moves the progress bar by a share of a story, for a system that is slow to finish one.
    advance: Callable[[float], object] = lambda share: None
    # Whether an earlier run finished some of the stories.
    is_resumed: bool = False


@dataclass(frozen=True)
class Rewriter:
    """A system. `rewrite` gives one Output for each story, in any order, as each is finished."""

    name: str
    rewrite: Callable[[Sequence[Story], Plan], Iterable[Output]]
    # The fields that every story must have.
    needs: Sequence[str] | Callable[[Plan], Sequence[str]]
    options: Sequence[SystemOption] = ()
    # All that decides the endings. A killed run resumes only if this is unchanged.
    describe: Callable[[Plan], Mapping[str, Any]] = lambda plan: {"seed": plan.seed, **plan.options}
    # Where these are false, the flags for models (--device) or for the judge (--judge) are refused.
    runs_model: Callable[[Plan], bool] = lambda plan: False
    uses_judge: Callable[[Plan], bool] = lambda plan: False
    # Whether it takes the flags for a server (--api-base) itself.
    asks_server: bool = False
