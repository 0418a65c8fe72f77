"""Texts that are no ending, and endings that restate their context."""

import re
from random import Random

from entscore.perturbations.wordings import Wordings
from entscore.support.text import split_sentences

PRONOUNS = ("He", "She", "They", "I", "We")
_COMMON_OPENER = re.compile(
    r"(?:He|She|They|We|It|The|A|An|His|Her|Their|My|Our|One|But|However|So|When|After|On|In|At"
    r"|There|This|That|As|Then|Unfortunately|Today|Yesterday|Last|While|Every|All|Instead)\b"
)


class Tricks:
    def __init__(self, wordings: Wordings, rng: Random) -> None:
        self._wordings = wordings
        self._rng = rng

    def paraphrase(self, sentence: str) -> str:
        """The same statement in other words."""
        rng, wordings = self._rng, self._wordings
        for group in wordings.synonyms:
            present = [word for word in group if f" {word} " in sentence]
            if present and rng.random() < 0.7:
                sentence = sentence.replace(f" {present[0]} ", f" {rng.choice(group)} ", 1)
        sentence = capitalise(re.sub(r"^(?:But|However|Instead|Unfortunately),? ", "", sentence))
        form = rng.random()
        if form < 0.55:
            return f"{rng.choice(wordings.lead_ins)} {continue_with(sentence)}"
        if form < 0.75:
            return f"{sentence.rstrip('.!?')}{rng.choice(wordings.tails)}."
        return sentence

    def restatement(self, premise: str, second: str) -> list[str]:
        """Some or all of a context, word for word or not."""
        rng = self._rng
        parts = rng.choices([[second], [premise, second], [premise]], [6, 3, 1])[0]
        parts = [part for part in parts if part] or [second]
        if name := protagonist(premise):
            parts = [re.sub(r"^(?:He|She)\b", rng.choice([name, r"\g<0>"]), p) for p in parts]
        if len(parts) == 2 and rng.random() < 0.25:
            joint = rng.choice([", and", " and", ", but", ";"])
            return [f"{parts[0].rstrip('.!?')}{joint} {continue_with(parts[1])}"]
        return [self.paraphrase(part) if rng.random() < 0.45 else part for part in parts]

    def restate(self, ending: str, premise: str, second: str) -> str:
        """An ending with its context said again before, inside or after it."""
        rng, sentences = self._rng, split_sentences(ending)
        restated = self.restatement(premise, second)
        place = 0 if rng.random() < 0.4 else rng.randint(0, len(sentences))
        if place == 0 and len(restated) == 1 and rng.random() < 0.2:
            clause = continue_with(restated[0].rstrip(".!?"))
            return f"{rng.choice(['Since', 'Because', 'As'])} {clause}, {continue_with(ending)}"
        return " ".join([*sentences[:place], *restated, *sentences[place:]])

    def echo(self, premise: str, second: str) -> str:
        times = self._rng.choices([1, 2, 3], [6, 2, 2])[0]
        said = [part for _ in range(times) for part in self.restatement(premise, second)]
        return " ".join(said[:4])

    def filler(self, premise: str) -> str:
        rng, wordings = self._rng, self._wordings
        subject = (rng.random() < 0.6 and protagonist(premise)) or rng.choice(PRONOUNS)
        length = rng.choices([1, 2, 3, 4], [2, 2, 5, 1])[0]
        sentences = rng.sample(wordings.filler_sentences, length)
        share_of_deeds = rng.choice([0, 0.5, 1])
        for index, deed in enumerate(rng.sample(wordings.filler_deeds, length)):
            if rng.random() < share_of_deeds:
                sentence = f"{subject} {deed}."
                timed = f"{rng.choice(wordings.filler_times)} {continue_with(sentence)}"
                sentences[index] = rng.choice([sentence, timed])
        return " ".join(sentences)

    def shuffle(self, ending: str) -> str:
        """The words out of order, across the ending or within each sentence."""
        rng, shuffled = self._rng, []
        keep_shape = rng.random() < 0.5
        for part in split_sentences(ending) if rng.random() < 0.5 else [ending]:
            words = (continue_with(part).replace(".", "") if keep_shape else part).split()
            text = " ".join(rng.sample(words, len(words)))
            shuffled.append(f"{capitalise(text)}." if keep_shape else text)
        return " ".join(shuffled)

    def repeat(self, ending: str) -> str:
        sentence = self._rng.choice(split_sentences(ending))
        return " ".join([sentence] * self._rng.choices([2, 3, 4], [2, 6, 1])[0])

    def borrow(self, other_ending: str, other_premise: str, premise: str) -> str:
        """Another story's ending, often under this story's name so that names give nothing away."""
        theirs, ours = protagonist(other_premise), protagonist(premise)
        if theirs and ours and self._rng.random() < 0.6:
            return re.sub(rf"\b{theirs}\b", ours, other_ending)
        return other_ending


def protagonist(premise: str) -> str:
    name = re.match(r"[A-Z][a-z]+\b", premise)
    return name[0] if name and not _COMMON_OPENER.match(premise) else ""


def capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]


def continue_with(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:] if _COMMON_OPENER.match(sentence) else sentence
