"""What is generally known of how people misspell. A cost is -10 log10 of the chance that a typo is this very edit."""

import unicodedata
from collections import defaultdict
from functools import cache
from itertools import pairwise, permutations

import numpy as np
from numpy.typing import NDArray

_LETTERS = 0x460  # Latin, Greek and Cyrillic; the last row and column stand for all later letters
_VOWELS = "aeiouy", "аеёиоуыэюя", "αεηιουω"
_SOUND_ALIKE = "ck", "cs", "sz", "kq", "gj", "dt", "bp", "fv", "mn", "зс", "дт", "бп", "вф", "гк", "жш", "шщ", "ьъ"
_KEYBOARDS = ("qwertyuiop", "asdfghjkl", "zxcvbnm"), ("йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю")

# English words that usage guides warn of most, and others that sound alike or nearly so.
_OFTEN_CONFUSED = (
    "affect/effect its/it's lets/let's loose/lose than/then their/there/they're to/too who's/whose your/you're"
)
_CONFUSED = """
accept/except advice/advise affects/effects affected/effected aisle/isle allowed/aloud allusion/illusion altar/alter
ascent/assent ate/eight bare/bear berth/birth blew/blue board/bored born/borne brake/break breath/breathe buy/by/bye
capital/capitol cell/sell cent/scent/sent cereal/serial choose/chose cite/sight/site coarse/course
complement/compliment conscience/conscious council/counsel dear/deer desert/dessert device/devise die/dye
discreet/discrete dual/duel elicit/illicit eminent/imminent fair/fare farther/further feat/feet flour/flower for/four
formally/formerly forth/fourth grate/great groan/grown guessed/guest hair/hare heal/heel hear/here heard/herd
higher/hire hoarse/horse hole/whole hour/our idle/idol knew/new knight/night knot/not know/no knows/nose later/latter
lead/led lessen/lesson loosing/losing made/maid mail/male meat/meet miner/minor moral/morale of/off one/won pain/pane
pair/pear passed/past patience/patients peace/piece peak/peek personal/personnel plain/plane poor/pour pray/prey
precede/proceed presence/presents principal/principle quiet/quite rain/reign/rein raise/rays read/red right/rite/write
road/rode role/roll root/route sail/sale scene/seen sea/see seam/seem sew/so/sow shone/shown sole/soul some/sum
son/sun stair/stare stake/steak stationary/stationery steal/steel straight/strait tail/tale theirs/there's
threw/through to/too/two vain/vein waist/waste wait/weight way/weigh weak/week wear/where/were/we're weather/whether
which/witch wood/would
"""


@cache
def confusables() -> dict[str, dict[str, bool]]:
    """For each such word, those that it is written for, and whether that happens often."""
    others: dict[str, dict[str, bool]] = {}
    for groups, is_often in ((_CONFUSED, False), (_OFTEN_CONFUSED, True)):
        for group in groups.split():
            for word, other in permutations(group.split("/"), 2):
                others.setdefault(word, {})[other] = is_often
    return others


@cache
def change_costs() -> NDArray[np.uint8]:
    """The cost of typing one letter for another."""
    accented: defaultdict[str, str] = defaultdict(str)
    for letter in filter(str.islower, map(chr, range(_LETTERS))):
        accented[unicodedata.normalize("NFD", letter)[0]] += letter
    beside = [a + b for rows in _KEYBOARDS for row in rows for a, b in pairwise(row)]
    for rows in _KEYBOARDS:
        for upper, lower in pairwise(rows):
            beside += [key + above for place, key in enumerate(lower) for above in upper[place : place + 2]]
    costs = np.full((_LETTERS + 1, _LETTERS + 1), 29, np.uint8)
    for groups, cost in ((beside, 23), (_SOUND_ALIKE, 19), (_VOWELS, 16), (accented.values(), 7)):
        for group in groups:
            letters = list(map(ord, group))
            costs[np.ix_(letters, letters)] = cost
    return costs
