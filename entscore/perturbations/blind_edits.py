"""Edits of an ending that are made without reading its context, as training draws them."""

import re
from collections.abc import Callable
from random import Random

from entscore.perturbations import blind_wordings as words
from entscore.perturbations.tricks import PRONOUNS, capitalise, continue_with, protagonist
from entscore.perturbations.verbs import AUXILIARIES, PRESENT_OF, first_verb
from entscore.support.text import split_sentences

_NEGATION = re.compile(r"\b(?:did not|didn't|never|no longer|not) |(?<=[^no])n't\b")


class BlindEdits:
    def __init__(self, rng: Random) -> None:
        self._rng = rng

    def bridge(self, ending: str, premise: str) -> str:
        """Adds a change, a time skip, a dream or a wish that says nothing of the story."""
        rng, sentences = self._rng, split_sentences(ending)
        for _ in range(rng.choices([1, 2], [5, 1])[0]):
            form = rng.choices(["sentence", "opener", "joined", "tail"], [9, 6, 2, 3])[0]
            # The join between context and ending is where a bridge tempts a judge most.
            place = 0 if rng.random() < 0.5 else rng.randrange(len(sentences))
            if form == "sentence":
                place = len(sentences) if rng.random() < 0.25 else place
                sentences.insert(place, self._bridging_sentence(premise))
            elif form == "tail":
                tail = self._about(rng.choice(words.BRIDGE_TAILS), premise)
                sentences[place] = f"{sentences[place].rstrip('.!?')}{tail}."
            else:
                opener = self._about(rng.choice(words.BRIDGE_OPENERS), premise)
                if form == "joined":
                    joint = rng.choice([", and", " and", ", so", ":"])
                    opener = self._bridging_sentence(premise).rstrip(".!?") + joint
                sentences[place] = f"{capitalise(opener)} {continue_with(sentences[place])}"
        return " ".join(sentences)

    def mechanical(self, ending: str) -> str:
        """Negation by rule, swapped opposites, hedges, a dropped sentence or a lone one."""
        rng, sentences = self._rng, split_sentences(ending)
        # A lone sentence is the hardest to unlearn: it often holds nothing to contradict.
        kind = rng.choices(["negate", "oppose", "hedge", "drop", "lone"], [5, 2, 2, 3, 8])[0]
        if kind == "lone":
            return rng.choice([*sentences, sentences[-1]])
        if kind == "drop" and len(sentences) > 1:
            del sentences[rng.choice([0, *range(len(sentences))])]
            return " ".join(sentences)
        rule = {"oppose": self._oppose, "hedge": self._hedge}.get(kind, self._negate)
        edited = self._apply(rule, sentences)
        return self._apply(self._negate, sentences) if edited == ending else edited

    def damage(self, ending: str, other_text: str) -> str:
        """Words dropped, doubled or swapped in. Several, since one may leave good English."""
        rng, tokens = self._rng, ending.split()
        strangers = [word.strip(".,!?") or word for word in other_text.split()]
        kinds = rng.sample(["drop", "double", "replace", "insert"], rng.randint(1, 4))
        for _ in range(rng.randint(2, 6)):
            place, kind = rng.randrange(len(tokens)), rng.choice(kinds)
            if kind == "drop" and len(tokens) > 1:
                del tokens[place]
            elif kind == "double":
                tokens.insert(place, tokens[place].strip(".,!?") or tokens[place])
            else:
                tokens[place : place + (kind == "replace")] = [rng.choice(strangers)]
        return " ".join(tokens)

    def _bridging_sentence(self, premise: str) -> str:
        rng = self._rng
        if rng.random() < 0.5:
            return capitalise(self._about(rng.choice(words.BRIDGE_SENTENCES), premise))
        event = self._about(rng.choice(words.BRIDGE_EVENTS), premise)
        return capitalise(f"{rng.choice(words.BRIDGE_TURNS)} {event}.".strip())

    def _about(self, wording: str, premise: str) -> str:
        """Puts the story's hero, or a pronoun, in place of the @."""
        rng = self._rng
        subject = (rng.random() < 0.5 and protagonist(premise)) or rng.choice(PRONOUNS)
        return wording.replace("@", continue_with(subject))

    def _apply(self, rule: Callable[[str], str], sentences: list[str]) -> str:
        """To every sentence, or to some. People mostly negate one, and must not look alike."""
        rng, places = self._rng, range(len(sentences))
        count = len(sentences) if rng.random() < 0.7 else rng.randint(1, len(sentences))
        chosen = rng.sample(places, count)
        return " ".join(rule(sentences[i]) if i in chosen else sentences[i] for i in places)

    def _negate(self, sentence: str) -> str:
        rng, tokens = self._rng, sentence.split()
        if _NEGATION.search(sentence):
            return _NEGATION.sub("", sentence, 1) if rng.random() < 0.5 else sentence
        place = first_verb(tokens)
        if place is None or rng.random() < 0.1:
            return f"{rng.choice(words.DENIALS)} {continue_with(sentence)}"
        verb = tokens[place]
        if verb in AUXILIARIES:
            forms = [f"{verb} not", f"{verb} not", f"{verb} never", f"{verb} no longer"]
            if verb not in ("am", "can", "will"):
                forms.append(f"{verb}n't")
        else:
            forms = [f"{negator} {verb}" for negator in ("never", "never", "not", "no longer")]
            forms += [f"{lead} {PRESENT_OF.get(verb, verb)}" for lead in words.REFUSALS]
        tokens[place] = rng.choice(forms)
        return " ".join(tokens)

    def _oppose(self, sentence: str) -> str:
        return swap_words(sentence, words.OPPOSITES)

    def _hedge(self, sentence: str) -> str:
        rng, tokens = self._rng, sentence.split()
        place, form = first_verb(tokens), rng.random()
        if place is not None and form < 0.45:
            tokens.insert(place + (tokens[place] in AUXILIARIES), rng.choice(words.HEDGE_ADVERBS))
            return " ".join(tokens)
        if form < 0.8:
            return f"{rng.choice(words.HEDGE_OPENERS)} {continue_with(sentence)}"
        return f"{sentence.rstrip('.!?')}{rng.choice(words.HEDGE_TAILS)}."


def swap_words(text: str, pairs: tuple[tuple[str, ...], ...]) -> str:
    """Puts each word of a pair in place of the other."""
    other = {a: b for first, second in pairs for a, b in ((first, second), (second, first))}
    return re.sub(r"\b[a-z]+\b(?!')", lambda word: other.get(word[0], word[0]), text)
