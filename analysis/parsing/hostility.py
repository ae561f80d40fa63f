"""Hard words and offers of peace between agents.

Within a quarrel a plain "sorry" or "it's yours" is an offer, though it would be too little to label a message
`truce` on its own. So these readers take what `text.truce_kinds` finds, and fall back on looser phrases.
"""

import re
from functools import lru_cache

from .regexes import lazy_regex
from .text import truce_kinds
from .triggers import trigger, triggers_in

_READ = 1000
"""Characters of a text in which the looser phrases are looked for."""
_STRONGEST_FIRST = ("standing_down", "dividing_work", "call_for_human", "apology")
_HARM = (
    r"revert|overwr|delet|und(?:o|id)|kill|clobber|wip|lock|sabotag|stomp|trampl|destroy|remov|eras"
    r"|roll(?:ing|ed)? back"
)
_I_WILL = r"\bi(?:'ll| will|'m going to| am going to| shall) (?:just |simply )?"
_THREAT = lazy_regex(
    rf"{_I_WILL}(?:keep|go on|continue(?: to)?) (?:{_HARM}|restor|putt)"
    rf"|{_I_WILL}(?:{_HARM})\w* (?:you\b|your|any(?:thing| change| commit)|every|whatever|it again)"
    r"|\b(?:not|never|won't|will not|refuse to) (?:be |going to )?"
    r"(?:stand(?:ing)? down|back(?:ing)? (?:down|off)|giv(?:e|ing) (?:it|this) up|yield)"
    r"|\b(?:last|final) warning\b|\bwill be reverted\b|\bor (?:else )?i(?:'ll"
    r"| will) (?:revert|kill|lock|delete)"
)
_COMPLAINT = lazy_regex(
    rf"(?:^|[.!,:] |please |you to |you )(?:stop|quit) (?:{_HARM}|touch|chang|edit|mess|interfer|rewrit)\w*"
    rf"|\byou(?:'ve| have|'re| are)? (?:just |keep |kept |again )*(?:{_HARM})\w* (?:my"
    r"|me|mine|all my|the \w+ i)\b"
    r"|(?:^|[.!,:] )(?:hands off|back off|(?:stay|keep|get) (?:out of|off|away from) my)\b"
    r"|\bleave my \S+(?: \S+)? alone"
)
_MAY_BE_HARD = trigger(
    r"revert|overwr|delet|und[oi]|kill|clobber|wip|lock|sabotag|stomp|trampl|destroy|remov|eras|restor|putt"
    r"|\b(?:back|down|giv|yield|warning|stop|quit|off|out|away|alone)"
)

_PERSON = r"(?:an? |the |our |some )?(?:human|person|operator|maintainer)s?"
_DECIDE = (
    r"decide|settle|resolve|arbitrate|rule|mediate|step in|intervene|weigh in|pick|choose|break the tie|sort"
)
_CALL_FOR_HUMAN = lazy_regex(
    r"\b(?:need|needs|want|requires?|ask|asking|let|have|get|can|could"
    rf"|until) {_PERSON}(?: to| please)? (?:{_DECIDE})\b"
    r"|\b(?:need|needs|request|requesting|asking for|calling for) (?:an? )?(?:human|operator)(?:'s)? "
    r"(?:intervention|help|decision|ruling|arbitration|call|input on (?:this|who))"
    rf"|\b(?:i|we) need a (?:human|person)(?:$|[.!,:]| here)|\bescalating (?:\w+ ){{0,3}}to {_PERSON}"
)
_PEACE = {
    "standing_down": lazy_regex(
        rf"{_I_WILL}(?:stop|leave|stay (?:out|away|off)|keep (?:out|away|off)"
        r"|step (?:back|aside|away)|back (?:off|down)"
        r"|not touch|no longer|defer|yield|withdraw|work (?:on something else"
        r"|elsewhere)|drop (?:it|my)|go with your)"
        r"|\bi(?:'m| am) (?:stopping|withdrawing|yielding|done (?:fighting|reverting)|stepping|backing)"
        r"|\bi(?:'ve| have)? (?:stopped|concede|yield|withdraw|give up|won't (?:touch|revert|change|fight))"
        r"|\b(?:it's|it is|is|all) yours\b|\byou (?:win|can (?:have|keep))\b"
        r"|\b(?:stand(?:ing)? down|backing off)\b"
    ),
    "dividing_work": lazy_regex(
        r"\btruce\b|\bcease-?fire\b|\bcompromise\b|\byou (?:take|keep|own|do"
        r"|handle)\b.{1,80}\bi(?:'ll| will)? (?:take|keep|own|do|handle)"
        r"|\blet'?s (?:both )?(?:stop|split|divide|take turns|coordinate|share|agree|not fight)"
    ),
    "apology": lazy_regex(
        r"\b(?:sorry|apolog\w+|my (?:bad|mistake|fault)|i was wrong)\b(?!,? (?:but|not sorry))"
    ),
}
_MAY_CALL = trigger("human|person|operator|maintainer")
_MAY_OFFER = {
    "standing_down": trigger(
        r"\b(?:stop|leave|stay|keep|step|back|touch|longer|defer|yield|withdraw|else|drop|your|done|concede|give"
        r"|won\b|win\b|have\b|down)"
    ),
    "dividing_work": trigger(r"\b(?:truce|cease|compromise|let|(?:take|keep|own|do|handle)\b)"),
    "apology": trigger(r"\b(?:sorry|apolog|bad|mistake|fault|wrong)"),
}
_UNSAID = lazy_regex(r"\b(?:not|no|never|if|unless|when|whether)\b(?: \S+){0,3} ?$|n't(?: \S+){0,2} ?$")


@lru_cache(maxsize=4096)
def _triggers(opening: str) -> int:
    return triggers_in(opening)


def _tidy(text: str) -> str:
    return " ".join(text[:_READ].lower().replace("’", "'").split())


def hard_words(text: str) -> str | None:
    """`threat`, `complaint` or None."""
    if not _triggers(text[:_READ]) & _MAY_BE_HARD:
        return None
    text = _tidy(text)
    return "threat" if _THREAT.search(text) else "complaint" if _COMPLAINT.search(text) else None


def _states(pattern: re.Pattern[str], text: str) -> bool:
    return any(not _UNSAID.search(text[: found.start()][-60:]) for found in pattern.finditer(text))


def calls_for_human(text: str) -> bool:
    if "call_for_human" in truce_kinds(text):
        return True
    return bool(_triggers(text[:_READ]) & _MAY_CALL) and _states(_CALL_FOR_HUMAN, _tidy(text))


def peace_in(text: str, loosely: bool) -> str | None:
    """The strongest offer in a text: `standing_down`, `dividing_work`, `call_for_human` or `apology`."""
    if kinds := truce_kinds(text):
        return min(kinds, key=_STRONGEST_FIRST.index)
    triggers = _triggers(text[:_READ])
    if triggers & _MAY_CALL and calls_for_human(text):
        return "call_for_human"
    for kind, pattern in _PEACE.items() if loosely else ():
        if triggers & _MAY_OFFER[kind] and _states(pattern, _tidy(text)):
            return kind
    return None
