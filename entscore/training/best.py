"""Keeping the weights that have done best on dev."""

from collections.abc import Callable

from safetensors.torch import load_file

from entscore.training.schedule import Schedule
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.task import Task


class BestOnDev:
    def __init__(
        self, task: Task, state: TrainingState, kept: Kept | None, tell: Callable[[str], None]
    ) -> None:
        self._task, self._state, self._tell = task, state, tell
        self.record = kept.training if kept else None
        if kept and kept.training["run"].get("dev stories") != state.run["dev stories"]:
            self._measure_again(kept)

    def check(self, schedule: Schedule) -> Record:
        """Measure the present weights, and keep them if they are the best so far."""
        state, task = self._state, self._task
        weights = state.exported(task.dtype)
        with state.holding(weights):
            figures = task.measure(task.corpus.selection)
        line = f"step {state.step:,}: dev {task.show(figures)}"
        if self.record and task.merit(figures) <= task.merit(self.record["dev"]):
            self._tell(line)
            return self.record
        self._tell(f"{line} (best so far)")
        record = {
            "step": state.step,
            "total_steps": schedule.total_steps,
            "stories_seen": schedule.stories_seen(state.step),
            "dev": figures,
            "run": state.run,
        }
        self.record = task.keep(weights, record)
        return self.record

    def _measure_again(self, kept: Kept) -> None:
        """A score on other dev stories cannot be compared with the coming ones."""
        task, weights = self._task, load_file(kept.weights)
        with self._state.holding(weights):
            figures = task.measure(task.corpus.selection)
        self._tell(f"The saved model, on the new dev stories: {task.show(figures)}")
        run = {**kept.training["run"], "dev stories": self._state.run["dev stories"]}
        self.record = task.keep(weights, {**kept.training, "dev": figures, "run": run})
