"""Finding a sentence's verb well enough for edits by rule, with no tagger."""

from collections.abc import Sequence

from entscore.perturbations.wordings import groups, phrases

AUXILIARIES = frozenset(
    phrases("was | were | is | are | am | had | has | have | could | would | should | can | will")
)
_PAST_AND_PRESENT = groups("""went/go | got/get | took/take | made/make | came/come | saw/see
        | found/find | gave/give | told/tell | felt/feel | left/leave | bought/buy | ran/run
        | ate/eat | began/begin | became/become | thought/think | knew/know | said/say | put/put
        | won/win | lost/lose | drove/drive | fell/fall | kept/keep | brought/bring | sat/sit
        | paid/pay | met/meet | heard/hear | caught/catch | threw/throw | woke/wake | broke/break
        | spent/spend | wrote/write | sold/sell | slept/sleep | forgot/forget | did/do | hit/hit
        | drank/drink | grew/grow | sent/send | stood/stand | chose/choose | wore/wear | set/set
        | decided/decide | wanted/want | asked/ask | tried/try | looked/look | started/start
        | loved/love | called/call | realized/realize | walked/walk | noticed/notice | used/use
        | worked/work | played/play | turned/turn | enjoyed/enjoy | needed/need | liked/like
        | ended/end | stopped/stop | opened/open | picked/pick | helped/help | watched/watch
        | arrived/arrive | finished/finish | learned/learn | agreed/agree | waited/wait""")
PRESENT_OF = {forms[0]: forms[1] for forms in _PAST_AND_PRESENT}


def first_verb(words: Sequence[str]) -> int | None:
    """The place of the first auxiliary or past form after the first word."""
    for place, word in enumerate(words):
        if place and (word in AUXILIARIES or word in PRESENT_OF or word.endswith("ed")):
            return place
    return None
