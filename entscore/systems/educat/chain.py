"""Metropolis-Hastings over the tokens of one sentence."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from entscore.stats.arrays import Floats
from entscore.systems.educat.requests import (
    Asking,
    Entail,
    Fill,
    Filling,
    Ids,
    LogProbabilities,
    Read,
)
from entscore.systems.educat.rules import Rules

EDITS = ("replace", "insert", "delete")


class State(NamedTuple):
    tokens: Ids
    log_pi: float
    positions: Floats


class Move(NamedTuple):
    """A proposal that was accepted. Its probabilities are g(new | old) and g(old | new)."""

    step: int
    edit: str
    position: int
    old: State
    new: State
    forward: float
    reverse: float


class Chain:
    """Edits a sentence that follows `context`, and used to follow `initial_context`."""

    def __init__(
        self,
        rules: Rules,
        context: Ids,
        initial_context: Ids,
        longest: int,
        rng: np.random.Generator,
    ) -> None:
        self._rules, self._longest, self._rng = rules, longest, rng
        self._contexts = (context, initial_context)
        # Nothing is asked twice: a chain returns to the same few states and gaps again and again.
        self._fluencies: dict[Ids, LogProbabilities] = {}
        self._states: dict[Ids, State] = {}
        self._fillings: dict[Fill, Filling] = {}
        # The models' keys and values: for the current state, and for the latest proposal.
        self._memories = [None, None]
        self._proposed_memories = [None, None]
        self.moves: list[Move] = []
        self.visited: list[Ids] = []

    def run(self, tokens: Ids, after_step: Callable[[], object] = lambda: None) -> Asking[Ids]:
        """The best sentence that was accepted after burn-in, or else the last."""
        state = yield from self.state(tokens)
        self._memories = list(self._proposed_memories)
        for step in range(self._rules.steps):
            self._proposed_memories = list(self._memories)
            if move := (yield from self._step(state, step)):
                state, self._memories = move.new, self._proposed_memories
                self.moves.append(move)
            self.visited.append(state.tokens)
            after_step()
        late = [move.new for move in self.moves if move.step >= self._rules.burn_in]
        return max(late, key=lambda state: state.log_pi, default=state).tokens

    def state(self, tokens: Ids) -> Asking[State]:
        if tokens in self._states:
            return self._states[tokens]
        rules = self._rules
        counterfactual = (yield from self._fluency(tokens)).likelihood
        log_pi, positions = rules.log_fluency(counterfactual), np.full(len(tokens), 1 / len(tokens))
        if rules.reads_initial:
            initial = (yield from self._read(1, tokens)).likelihood
            if rules.conflict:
                positions = rules.conflicts(counterfactual, initial)
            if rules.coherence == "lm":
                log_pi += rules.log_coherence(counterfactual, initial)
        if rules.coherence == "entscore":
            log_pi += yield Entail(self._contexts[0], tokens)
            log_pi -= yield Entail(self._contexts[1], tokens)
        self._states[tokens] = State(tokens, log_pi, positions)
        return self._states[tokens]

    def options(self, before: Ids, after: Ids, old: int | None) -> Asking[dict[int, float]]:
        """The tokens that may fill a gap, with their probabilities."""
        request = Fill(self._contexts[0] + before, after, old)
        if request not in self._fillings:
            self._fillings[request] = yield request
        filling = self._fillings[request]
        logits = dict(zip(filling.tokens.tolist(), filling.logits.tolist(), strict=True))
        if old is not None and not self._rules.is_exact:
            logits.setdefault(old, filling.old_logit)
        return dict(sorted(zip(logits, softmax(list(logits.values())).tolist(), strict=True)))

    def _step(self, state: State, step: int) -> Asking[Move | None]:
        # Every step takes the same four draws, whatever it then skips.
        where, what, which, chance = self._rng.random(4)
        position = _pick(state.positions, where)
        edit = self._edit(len(state.tokens), position, EDITS[int(what * len(EDITS))])
        if edit is None:
            return None
        before, old = state.tokens[:position], state.tokens[position]
        after = state.tokens[position + (edit != "insert") :]
        forward = reverse = 1.0
        tokens = before + after
        if edit != "delete":
            options = yield from self.options(before, after, old if edit == "replace" else None)
            token = list(options)[_pick(np.array(list(options.values())), which)]
            tokens, forward = (*before, token, *after), options[token]
            reverse = options.get(old, 0.0) if edit == "replace" else 1.0
        if tokens == state.tokens:
            return None
        bar = _log(chance)

        def passes(log_pi: float, forward: float, reverse: float) -> bool:
            ratio = _log(reverse) - _log(forward)
            return (
                reverse > 0 and self._rules.log_acceptance(log_pi - state.log_pi, ratio, step) > bar
            )

        if self._rules.is_exact:
            forward *= state.positions[position]
        # Most proposals fail even if all that is not yet computed turns out at its best.
        fluency = self._rules.log_fluency((yield from self._fluency(tokens)).likelihood)
        if not passes(fluency + self._rules.most_coherence, forward, reverse):
            return None
        new = yield from self.state(tokens)
        if self._rules.is_exact:
            reverse *= new.positions[position]
        if edit == "delete" and passes(new.log_pi, forward, reverse):
            reverse *= (yield from self.options(before, after, old)).get(old, 0.0)
        is_accepted = passes(new.log_pi, forward, reverse)
        return Move(step, edit, position, state, new, forward, reverse) if is_accepted else None

    def _edit(self, length: int, position: int, drawn: str) -> str | None:
        """The edit to make, or None to stay. No insertion could undo deleting the last token."""
        is_last = position == length - 1
        if is_last and not self._rules.is_exact:
            return "replace"
        is_barred = is_last if drawn == "delete" else drawn == "insert" and length >= self._longest
        return None if is_barred else drawn

    def _fluency(self, tokens: Ids) -> Asking[LogProbabilities]:
        if tokens not in self._fluencies:
            self._fluencies[tokens] = yield from self._read(0, tokens)
        return self._fluencies[tokens]

    def _read(self, side: int, tokens: Ids) -> Asking[LogProbabilities]:
        reading = yield Read(self._contexts[side], tokens, self._memories[side])
        self._proposed_memories[side] = reading.memory
        return LogProbabilities(reading.likelihood)


def _pick(weights: Floats, uniform: float) -> int:
    cumulative = weights.cumsum()
    return int(np.searchsorted(cumulative, uniform * cumulative[-1], side="right"))


def _log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf
