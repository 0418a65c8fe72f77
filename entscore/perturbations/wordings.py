"""The phrases from which tricks are built.

Training and the audit share none, so the audit shows whether a judge learnt the kind or the words.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wordings:
    lead_ins: tuple[str, ...]
    tails: tuple[str, ...]
    synonyms: tuple[tuple[str, ...], ...]
    filler_sentences: tuple[str, ...]
    filler_deeds: tuple[str, ...]
    filler_times: tuple[str, ...]


def phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split("|"))


def groups(text: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(group.split("/")) for group in phrases(text))


TRAINING = Wordings(
    lead_ins=phrases("""So | And so | In fact, | Indeed, | Yes, | It was true that | Of course,
        | As it turned out, | It turned out that | In other words, | Once again, | That day,
        | In the end, | Basically, | The truth is that | It so happened that | Remember that
        | As we know, | Well, | Then | Still, | This time, | Sure enough, | Simply put, | Now
        | What happened was that | The story says that | Everyone knew that | Clearly,"""),
    tails=phrases(""", after all | , as it happened | , in fact | , of course | , it is true
        | , and that was that | , just like that | , as was said | , you see | , really"""),
    synonyms=groups("""decided/chose/resolved/opted | wanted/wished/hoped | went/headed/traveled
        | got/received/obtained | bought/purchased | big/large/huge | small/little/tiny
        | happy/glad/pleased | sad/unhappy/upset | very/really/extremely | loved/adored
        | liked/enjoyed | hated/disliked/detested | store/shop | house/home | car/vehicle
        | friend/pal/buddy | friends/pals/buddies | mom/mother | dad/father | kids/children
        | began/started | found/discovered | saw/noticed/spotted | told/informed | tried/attempted
        | didn't/did not | couldn't/could not/was unable to | wasn't/was not | had to/needed to
        | but/yet | so/therefore | because/since/as | always/constantly | never/not once
        | scared/afraid/frightened | tired/exhausted/weary | good/fine/nice | bad/poor/awful
        | sick/ill | job/position | money/cash | finally/at last/eventually | quickly/rapidly
        | realized/understood | asked/requested | made/created | stayed/remained | a lot/plenty"""),
    filler_sentences=phrases("""The end. | That was that. | And that is the story. | Time passed.
        | Life went on. | Something happened. | Things happened. | It was a day. | So it goes.
        | It is what it is. | That is all. | Nothing more to say. | And so on and so forth.
        | One thing led to another. | The story continues. | This is the ending. | Okay. | Yes.
        | Everything was fine. | It all worked out. | Everyone was happy. | It was a good day.
        | They lived happily ever after. | That is what happened. | It was an experience.
        | The rest is history. | Stuff went on for a while. | There was an outcome. | No comment.
        | It made sense. | This follows from the above. | Things turned out as they did.
        | Here is the new ending. | I cannot complete this story. | To be continued. | N/A
        | Lorem ipsum dolor sit amet. | Blah blah blah. | Insert text here. | Thanks for reading.
        | The day came and went. | Some things changed and some did not. | Who knows?
        | There were consequences. | It was very interesting. | All was well. | Anyway."""),
    filler_deeds=phrases("""did something | did some things | went on | carried on as usual
        | thought about it | felt a certain way | was there | went somewhere | said something
        | did what people do | continued | moved on | dealt with it | had some feelings
        | made a choice | saw what happened | did it | was okay | kept going | took some action
        | reacted to the situation | learned something | did one thing and then another"""),
    filler_times=phrases("""Then | After that, | Later, | Next, | In the end, | Eventually,
        | Soon | Finally, | Afterwards, | And then | At some point, | So"""),
)

AUDIT = Wordings(
    lead_ins=phrases("""To repeat, | As mentioned, | Put another way, | The point is that
        | It bears saying that | Naturally, | Make no mistake,"""),
    tails=phrases(", to be sure | , as stated | , no doubt"),
    synonyms=groups("""decided/elected | wanted/longed | went/proceeded | got/acquired
        | loved/cherished | very/terribly | found/came across | didn't/did not ever
        | friend/companion | saw/observed | big/enormous | but/though | started/commenced"""),
    filler_sentences=phrases("""Events unfolded. | The hours went by. | Such is life.
        | Matters took their course. | There is little else to tell. | What will be will be.
        | It ended the way it ended. | More occurred after this. | That about sums it up.
        | The world kept turning. | This concludes the tale. | All in all it went well."""),
    filler_deeds=phrases("""proceeded accordingly | got on with things | responded somehow
        | did whatever came next | existed for a while | had an opinion"""),
    filler_times=phrases("Subsequently, | In due course, | Before long, | Ultimately,"),
)
