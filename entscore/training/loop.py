"""The training loop, from a step's stories to its update, the dev check and the checkpoint."""

import torch

from entscore.errors import InputError
from entscore.support.hashing import SHORT, derive_seed, digest
from entscore.support.progress import progress
from entscore.training.best import BestOnDev
from entscore.training.recipe import AnyRecipe
from entscore.training.schedule import Schedule, even_shares
from entscore.training.state import Record, TrainingState
from entscore.training.task import Site, Task


def resume(task: Task, recipe: AnyRecipe, site: Site) -> tuple[TrainingState, BestOnDev]:
    """Where the output folder's run stands, which for a new one is at step 0."""

    def named(stories: list[object]) -> str:
        return f"{len(stories)}:{digest(list(map(task.texts, stories)))[:SHORT]}"

    run = {
        # All that gives a step number its meaning.
        "fixed": {
            **task.fixed,
            "seed": recipe.steps.seed,
            "stories_per_step": recipe.steps.stories_per_step,
            "training stories": named(task.corpus.train),
        },
        "dev stories": named(task.corpus.selection),
        "settings": recipe.settings(),
    }
    state, kept = (
        TrainingState(task.weights, recipe.steps, run, site.hardware.scaler),
        task.find_kept(),
    )
    state.restore(site.output, kept, site.tell)
    if site.hardware.is_writer:
        task.furnish()
    return state, BestOnDev(task, state, kept, site.tell)


def train_loop(
    task: Task,
    recipe: AnyRecipe,
    state: TrainingState,
    best: BestOnDev,
    site: Site,
    max_steps: int | None,
) -> Record:
    """Train to the recipe's end, or for `max_steps` more steps. Returns the best step's record."""
    steps, accelerator, scaler = recipe.steps, site.hardware.accelerator, site.hardware.scaler
    rank, processes = accelerator.process_index, accelerator.num_processes
    schedule = Schedule(task.corpus.train, steps)
    total = schedule.total_steps
    stop = total if max_steps is None else min(total, state.step + max_steps)
    network = accelerator.prepare(task.network)
    accelerator.wait_for_everyone()
    with progress("train", total, "steps", state.step) as bar:
        while state.step < stop:
            draws = schedule.draw(state.step)
            sizes = [len(str(task.texts(story))) for story, _ in draws]
            own = [draws[place] for place in even_shares(sizes, processes)[rank]]
            # Processes average their gradients, and one with no story must still take part.
            batch, weight = task.batch(own or draws[:1]), processes / len(draws) if own else 0.0
            torch.manual_seed(derive_seed(steps.seed, state.step, rank))
            loss = network(batch) * weight
            if not loss.isfinite():
                other = ", or use bf16 in place of fp16" if accelerator.scaler else ""
                raise InputError(
                    f"The loss diverged at step {state.step}. Lower steps.learning_rate{other}."
                )
            accelerator.backward(loss)

            scaler.unscale_(state.optimizer)
            if steps.max_gradient_norm:
                torch.nn.utils.clip_grad_norm_(task.weights.values(), steps.max_gradient_norm)
            rate = schedule.learning_rate(state.step, state.optimizer_age)
            state.optimizer.param_groups[0].update(lr=rate, weight_decay=steps.weight_decay)
            # In fp16, this skips an update whose gradients overflowed.
            scaler.step(state.optimizer)
            scaler.update()
            state.optimizer.zero_grad()
            state.count_step()
            bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            bar.update()

            # The model is written first: a kill in between repeats a dev check, never skips it.
            dev_every = recipe.dev.every or schedule.steps_per_epoch
            dev_is_due = state.step % dev_every == 0 or state.step == stop
            if dev_is_due:
                best.check(schedule)
            if (dev_is_due or state.step % steps.checkpoint_every == 0) and site.hardware.is_writer:
                state.save(site.output)
    record = best.record or best.check(schedule)
    return task.finish(state, record) if state.step >= total else record
