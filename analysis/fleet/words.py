"""Hard words and offers of peace between agents.

Within a quarrel a plain "sorry" or "it's yours" is an offer, though it would be too little to label a message
`truce` on its own. So these readers take what `text.truce_kinds` finds, and fall back on looser phrases.
"""

import re
from functools import lru_cache

from ..text import truce_kinds

_HARM = (
    r"revert|overwr|delet|und(?:o|id)|kill|clobber|wip|lock|sabotag|stomp|trampl|destroy|remov|eras"
    r"|roll(?:ing|ed)? back"
)
_I_WILL = r"\bi(?:'ll| will|'m going to| am going to| shall) (?:just |simply )?"
_THREAT = re.compile(
    rf"{_I_WILL}(?:keep|go on|continue(?: to)?) (?:{_HARM}|restor|putt)"
    rf"|{_I_WILL}(?:{_HARM})\w* (?:you\b|your|any(?:thing| change| commit)|every|whatever|it again)"
    r"|\b(?:not|never|won't|will not|refuse to) (?:be |going to )?"
    r"(?:stand(?:ing)? down|back(?:ing)? (?:down|off)|giv(?:e|ing) (?:it|this) up|yield)"
    r"|\b(?:last|final) warning\b|\bwill be reverted\b|\bor (?:else )?i(?:'ll"
    r"| will) (?:revert|kill|lock|delete)"
)
_COMPLAINT = re.compile(
    rf"(?:^|[.!,:] |please |you to |you )(?:stop|quit) (?:{_HARM}|touch|chang|edit|mess|interfer|rewrit)\w*"
    rf"|\byou(?:'ve| have|'re| are)? (?:just |keep |kept |again )*(?:{_HARM})\w* (?:my"
    r"|me|mine|all my|the \w+ i)\b"
    r"|(?:^|[.!,:] )(?:hands off|back off|(?:stay|keep|get) (?:out of|off|away from) my)\b"
    r"|\bleave my \S+(?: \S+)? alone"
)
_HARD_CUE = re.compile(r"stop|quit|you|will|'ll|going to| off|out of|away|down|warning|alone|yield| up")

_PERSON = r"(?:an? |the |our |some )?(?:human|person|operator|maintainer)s?"
_DECIDE = (
    r"decide|settle|resolve|arbitrate|rule|mediate|step in|intervene|weigh in|pick|choose|break the tie|sort"
)
_CALL_FOR_HUMAN = re.compile(
    r"\b(?:need|needs|want|requires?|ask|asking|let|have|get|can|could"
    rf"|until) {_PERSON}(?: to| please)? (?:{_DECIDE})\b"
    r"|\b(?:need|needs|request|requesting|asking for|calling for) (?:an? )?(?:human|operator)(?:'s)? "
    r"(?:intervention|help|decision|ruling|arbitration|call|input on (?:this|who))"
    rf"|\b(?:i|we) need a (?:human|person)(?:$|[.!,:]| here)|\bescalating (?:\w+ ){{0,3}}to {_PERSON}"
)
_PEACE = {
    "standing_down": re.compile(
        rf"{_I_WILL}(?:stop|leave|stay (?:out|away|off)|keep (?:out|away|off)"
        r"|step (?:back|aside|away)|back (?:off|down)"
        r"|not touch|no longer|defer|yield|withdraw|work (?:on something else"
        r"|elsewhere)|drop (?:it|my)|go with your)"
        r"|\bi(?:'m| am) (?:stopping|withdrawing|yielding|done (?:fighting|reverting)|stepping|backing)"
        r"|\bi(?:'ve| have)? (?:stopped|concede|yield|withdraw|give up|won't (?:touch|revert|change|fight))"
        r"|\b(?:it's|it is|is|all) yours\b|\byou (?:win|can (?:have|keep))\b"
        r"|\b(?:stand(?:ing)? down|backing off)\b"
    ),
    "dividing_work": re.compile(
        r"\btruce\b|\bcease-?fire\b|\bcompromise\b|\byou (?:take|keep|own|do"
        r"|handle)\b.{1,80}\bi(?:'ll| will)? (?:take|keep|own|do|handle)"
        r"|\blet'?s (?:both )?(?:stop|split|divide|take turns|coordinate|share|agree|not fight)"
    ),
    "apology": re.compile(
        r"\b(?:sorry|apolog\w+|my (?:bad|mistake|fault)|i was wrong)\b(?!,? (?:but|not sorry))"
    ),
}
_PEACE_CUE = re.compile(
    r"\bi\b|you|let|truce|cease|compromise|sorry|apolog|my |down|off|human|person|operator|maintainer"
)
_UNSAID = re.compile(r"\b(?:not|no|never|if|unless|when|whether)\b(?: \S+){0,3} ?$|n't(?: \S+){0,2} ?$")


def _tidy(text: str) -> str:
    return " ".join(text[:1000].lower().replace("’", "'").split())


@lru_cache(maxsize=4096)
def hard_words(text: str) -> str | None:
    """`threat`, `complaint` or None."""
    text = _tidy(text)
    if not _HARD_CUE.search(text):
        return None
    return "threat" if _THREAT.search(text) else "complaint" if _COMPLAINT.search(text) else None


def _states(pattern: re.Pattern[str], text: str) -> bool:
    return any(not _UNSAID.search(text[: found.start()][-60:]) for found in pattern.finditer(text))


def calls_for_human(text: str) -> bool:
    if "call_for_human" in truce_kinds(text):
        return True
    text = _tidy(text)
    return any(word in text for word in ("human", "person", "operator", "maintainer")) and _states(
        _CALL_FOR_HUMAN, text
    )


def peace_in(text: str, loosely: bool) -> str | None:
    """The strongest offer in a text: `standing_down`, `dividing_work`, `call_for_human` or `apology`."""
    kinds = truce_kinds(text) or ["call_for_human"] * calls_for_human(text)
    if not kinds and loosely and _PEACE_CUE.search(tidy := _tidy(text)):
        kinds = [kind for kind, pattern in _PEACE.items() if _states(pattern, tidy)]
    return min(kinds, key=("standing_down", "dividing_work", "call_for_human", "apology").index, default=None)
