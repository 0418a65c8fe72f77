"""The phrases of training's blind edits. An @ stands for the story's hero.

The audit has wordings of its own, so that it shows whether a judge learnt the kind or the words.
"""

from entscore.perturbations.wordings import groups, phrases

BRIDGE_SENTENCES = phrases("""That did not last. | It was not to last. | That was only at first.
    | But that was before. | That was then. | Or so it seemed. | Or so @ thought. | Not for long.
    | But not this time. | Until now. | That is, until one day. | But wait. | Then came a twist.
    | Plot twist! | Surprise! | There was more to it, though. | That was not the whole story.
    | But that was not the end of it. | The opposite turned out to be true. | It was a mistake.
    | It had all been a misunderstanding. | Appearances were deceiving. | Fate had other plans.
    | Life had other ideas. | Nothing stays the same. | Nothing lasts forever. | Times change.
    | People change. | None of that mattered. | It made no difference. | That was no obstacle.
    | That did not stop anything. | Never mind that. | Forget all that. | Scratch that.
    | Just kidding. | It was only a joke. | That was a lie. | It was a false alarm. | No matter.
    | The unexpected happened. | A miracle occurred. | Luck stepped in. | The tide turned.
    | The tables were turned. | It went the other way. | All of that was undone. | But no.
    | Then it was back to normal. | There was a change of plan. | There was a second chance.
    | A way was found. | It got sorted out. | The problem went away. | That was soon put right.
    | Years went by. | A week passed. | Months flew past. | Some time went by. | A new day came.
    | The next day arrived. | Days turned into weeks. | Seasons came and went. | Much later.
    | A long while passed. | Fast forward a year. | Skip ahead a little. | An hour slipped away.
    | Then came another day. | Morning came. | A decade passed. | One year later. | Time flew.
    | The next time was different. | Another occasion came along. | This was long ago.
    | It had been different before. | Here is what happened earlier. | Go back a few days.
    | It was only a dream. | Then @ woke up. | @ had a dream. | @ began to daydream.
    | That night @ dreamed. | It was just a fantasy. | None of it was real. | It was imaginary.
    | @ had imagined the whole thing. | It had been a nightmare. | It was make-believe.
    | @ pictured another life. | @ imagined how it might go. | In dreams it went like this.
    | @ drifted into a reverie. | @ was only pretending. | That is how the daydream went.
    | @ made a wish. | @ wished it were otherwise. | If only it were so. | The wish came true.
    | @ wished for something else. | @ hoped for a different outcome. | It was wishful thinking.
    | That was the hope, anyway. | That had been the plan. | It could have gone like this.
    | @ wondered what might have been. | Suppose it had not. | What if it were different?
    | That is what would have happened. | At least, that was the idea. | One can always hope.
    | @ remembered another time. | @ thought back. | @ went ahead all the same.
    | @ did it regardless. | @ got over it. | @ tried once more. | @ had second thoughts.
    | @ had a change of heart. | @ thought better of it. | @ came around. | @ started over.
    | @ had been wrong about that. | @ found a way. | @ gave it another go. | @ let it go.""")

# A turn and an event make a sentence.
BRIDGE_TURNS = phrases("""| But | Then | However, | Suddenly | Soon | Later | And yet | One day
    | All at once | In time | But soon | Luckily, | Sadly, | Somehow | Eventually | Just then
    | After a while | Out of nowhere, | But later on | The next day | Overnight | Yet in the end
    | Without warning, | To everyone's surprise, | A moment later | Years later | Even so,""")
BRIDGE_EVENTS = phrases("""everything was different | that changed | it all shifted
    | the situation reversed | circumstances altered | something came up | the plan changed
    | life took a turn | it all turned around | that was no longer so | the reverse happened
    | the mood changed | it stopped being true | something unexpected occurred | it passed
    | everything went back to how it was | the picture changed | a new chapter began
    | there was a big change | it was another story | luck turned | it did not matter anymore
    | matters improved | it all went wrong | the truth came out | something else happened
    | it worked out differently | nothing was the same | the opposite was the case
    | @ reconsidered | @ felt differently | @ decided otherwise | @ saw it another way
    | @ changed course | @ had a new idea | @ realized the mistake | @ got another chance
    | @ started dreaming | @ wished hard | @ snapped out of it | @ did the opposite""")

BRIDGE_OPENERS = phrases("""But | Yet | However, | Nevertheless, | Nonetheless, | Even so,
    | Despite that, | Despite this, | In spite of it all, | Regardless, | Anyway, | Instead,
    | All the same, | On the other hand, | But somehow | Surprisingly, | Strangely, | Oddly enough,
    | Unexpectedly, | Suddenly, | Miraculously, | Luckily, | Fortunately, | Unfortunately,
    | Ironically, | Actually, | In reality, | By chance, | By some miracle, | For some reason,
    | To everyone's surprise, | In a twist, | After a change of heart, | On second thought,
    | When that changed, | Once that was over, | After everything shifted, | With that fixed,
    | When the situation reversed, | Although that was so, | That aside, | No matter what,
    | Later, | Later on, | Years later, | A month later, | The next day, | The following week,
    | Next time, | Some time afterward, | Long after, | Eventually, | In time, | One day,
    | Another day, | On another occasion, | Weeks after that, | The year after, | After a while,
    | Earlier, | Before that, | The day before, | Long ago, | Previously, | Last time, | Usually,
    | In a dream, | In a daydream, | In a fantasy, | In a nightmare, | In another life,
    | In a parallel world, | In a perfect world, | In the story @ told, | In theory, | Otherwise,
    | @ dreamed that | That night @ dreamt that | @ imagined that | @ pretended that
    | @ fantasized that | @ wished that | @ wished | @ hoped that | @ prayed that | If only
    | @ remembered how | @ recalled a time when | @ liked to think that | Imagine that
    | Suppose that | The plan was that | Had it been otherwise, | If it had gone differently,
    | @ reconsidered, and | That passed, and | It would have been nice if""")

BRIDGE_TAILS = tuple(
    tail if tail.startswith(",") else f" {tail}"
    for tail in phrases("""anyway | regardless | instead | all the same | , though | , however
        | , even so | nonetheless | despite that | in spite of it all | , surprisingly | somehow
        | after that changed | once it all shifted | , after a change of plan | , by some miracle
        | later on | years later | the next time | another day | a while afterward | eventually
        | long before that | in a dream | in a daydream | in another life | , or so @ dreamed
        | , @ imagined | , or so @ wished | , @ hoped | , but only in a fantasy | , if only
        | , in theory | , until that changed | , but that did not last | , and then @ woke up""")
)

DENIALS = phrases("It was not so that | It never happened that | No way | It is untrue that")
REFUSALS = phrases("did not | did not | didn't | didn't | could not | failed to | refused to")

HEDGE_ADVERBS = phrases("""almost | nearly | probably | maybe | possibly | sort of | supposedly
    | apparently | partly | sometimes | perhaps | barely | seemingly | only somewhat | likely""")
HEDGE_OPENERS = phrases("""Maybe | Perhaps | Possibly | Probably | It seemed that | Supposedly
    | It may be that | Some say | I think | Apparently | It was as if | Chances are
    | It was unclear whether | It might have been that | Nobody knows if""")
HEDGE_TAILS = phrases(""", maybe | , or not | , perhaps | , more or less | , I guess | , sort of
    | , or something like that | , in a way | , it seems""")

OPPOSITES = groups("""happy/sad | good/bad | great/terrible | loved/hated | love/hate | won/lost
    | win/lose | liked/disliked | better/worse | best/worst | passed/failed | always/never
    | big/small | hot/cold | early/late | fast/slow | quickly/slowly | easy/hard | new/old
    | bought/sold | started/stopped | opened/closed | up/down | more/less | first/last
    | excited/bored | proud/ashamed | glad/sorry | agreed/refused | accepted/rejected
    | remembered/forgot | able/unable | everyone/nobody | everything/nothing | many/few
    | right/wrong | delicious/disgusting | beautiful/ugly | arrived/left | smiled/frowned
    | laughed/cried | luckily/sadly | fun/boring | inside/outside | before/after | with/without
    | relieved/worried | pleased/upset | nice/mean | long/short | yes/no | enjoyed/endured""")
