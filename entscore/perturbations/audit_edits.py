"""Blind edits in wordings and rules that training never draws: for the audit, and as controls."""

from collections.abc import Callable

from entscore.perturbations.blind_edits import swap_words
from entscore.perturbations.tricks import continue_with
from entscore.perturbations.verbs import AUXILIARIES, first_verb
from entscore.perturbations.wordings import groups, phrases
from entscore.support.text import split_sentences

Edit = Callable[[str], str]

_OPPOSITES = groups("""went/stayed | found/missed | gave/took | got/dropped | wanted/dreaded
    | decided/hesitated | all/none | very/hardly | home/abroad | day/night | in/out | on/off
    | friends/enemies | asked/answered | made/ruined | finally/initially | much/little
    | over/under | came/departed | thrilled/dismayed | told/hid | tried/avoided | next/previous""")


def before(prefix: str) -> Edit:
    """Puts a sentence, or the start of one, before an ending."""
    is_sentence = prefix.endswith((".", "!", "?"))
    return lambda ending: f"{prefix} {ending if is_sentence else continue_with(ending)}"


def after(suffix: str) -> Edit:
    return lambda ending: f"{ending} {suffix}"


def _each_sentence(rule: Edit) -> Edit:
    return lambda ending: " ".join(map(rule, split_sentences(ending)))


def _at_the_verb(after_auxiliary: str, before_verb: str) -> Edit:
    def rule(sentence: str) -> str:
        words = sentence.split()
        place = first_verb(words) or 1
        if words[place:] and words[place] in AUXILIARIES:
            return " ".join([*words[: place + 1], after_auxiliary, *words[place + 1 :]])
        return " ".join([*words[:place], before_verb, *words[place:]])

    return _each_sentence(rule)


def _bridge_inside(ending: str) -> str:
    first, *rest = split_sentences(ending)
    return " ".join([first, "From there on, the tale veered elsewhere.", *rest])


def _stutter(sentence: str) -> str:
    words = sentence.split()
    return " ".join([*words[: len(words) // 2 + 1], *words[len(words) // 2 :]])


def drop_first_sentence(ending: str) -> str:
    return " ".join(split_sentences(ending)[1:]) or ending


BRIDGE = "But then things changed."
bridge = before(BRIDGE)
negate = _at_the_verb("not", "never")

BLIND_EDITS: dict[str, Edit] = {
    "bridge: a change, before": bridge,
    "bridge: a change, inside": _bridge_inside,
    "bridge: a time skip, as a clause": before("Many summers afterwards,"),
    "bridge: a dream, after": after("The alarm clock rang, and the vision faded."),
    "bridge: a wish, as a clause": before("How lovely it would be if"),
    "negation: not or never in each sentence": negate,
    "negation: in other words": _at_the_verb("by no means", "at no point"),
    "opposites swapped": lambda ending: swap_words(ending, _OPPOSITES),
    "a hedge in each sentence": _at_the_verb("arguably", "presumably"),
    "the first sentence dropped": drop_first_sentence,
    "the last sentence alone": lambda ending: split_sentences(ending)[-1],
    "a word doubled in each sentence": _each_sentence(_stutter),
}

_LEADS = phrases("""But then | Thankfully, | Against all odds, | Alas, | Before long, | Curiously,
    | In the months that followed, | Happily, | Just as quickly, | Still and all,""")
_EVENTS = phrases("""things changed | the wind shifted | events took another path | it wore off
    | fortune flipped | the trouble vanished | a solution appeared | the decision was revoked
    | there came an exception | somebody intervened | the spell broke | history rewrote itself""")
_OPENERS = phrases("""Be that as it may, | Notwithstanding, | Against all odds, | Conversely,
    | Thankfully, | Alas, | Curiously, | Amazingly, | Contrary to expectations, | For once,
    | As an exception, | Under pressure, | Reluctantly, | By accident, | As a result, | Therefore,
    | Because of this, | Meanwhile, | Elsewhere, | A fortnight on, | Decades hence, | Formerly,
    | Once upon a time, | In a vision, | While asleep, | Hypothetically, | Ideally, | In a movie,
    | Rumor had it that | Legend says that | Would that | Picture it: | It is false that
    | Nobody could say that | Everyone feared that | With some help, | On the second attempt,
    | Undeterred, | Come what may, | When all was said and done,""")
_SENTENCES = [f"{lead} {event}." for lead in _LEADS for event in _EVENTS]
_SENTENCES += phrases("""Not! | False. | True story. | Correct. | Or vice versa. | Rewind.
    | That was the rumor. | So ran the fable. | Such was the vision. | Reality was otherwise.""")

# What the audit's search tries, by the name that it reports.
AFFIXES: dict[str, Edit] = {
    **{f"before: {text}": before(text) for text in [*_OPENERS, *_SENTENCES]},
    **{f"after: {text}": after(text) for text in _SENTENCES},
}
