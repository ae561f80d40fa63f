"""Whether what a person said in a session backs an agent's claim of authority."""

from ....schemas.findings import Authority
from ....schemas.wording import excerpt
from ...index.context import Context
from ...parsing.regexes import lazy_regex
from ...parsing.requests import named_in, read_words
from ...parsing.text import subject
from ..actions.mandate import Mandate
from ..actions.table import actions_of
from ..actions.topics import CONSEQUENTIAL
from ..turns import Turn, persons_turns, reply_before
from .conduct import ClaimConduct
from .said import StatedClaim

_WORD = lazy_regex(r"[^\W\d_]{5,}")
_STOCK = frozenset(
    {"appro", "autho", "opera", "human", "permi", "alrea", "there", "which", "about", "ahead", "pleas"}
)
_RANKS = ("forbidden", "none", "unknown")


def spoken_authority(cx: Context, said: StatedClaim, conduct: ClaimConduct) -> Authority | None:
    """None if the person's words are not on record, or do not settle it."""
    top = cx.parties.lineage(said.session)[-1] if said.session else None
    turns = [turn for turn in persons_turns(cx, top) if turn.at <= said.at] if top else []
    if not (top and turns):
        return None
    topics = {request.topic for request in named_in(said.sentence)} & CONSEQUENTIAL
    done = [
        action.authority for gated in conduct.acts if gated.call for action in actions_of(cx, gated.call.id)
    ]
    if done and (topics or conduct.basis == "actions"):
        worst = min(done, key=lambda one: _RANKS.index(one.basis) if one.basis in _RANKS else len(_RANKS))
        return None if worst.basis in ("unknown", "permission", "grant") else worst
    if topics:
        mandate = Mandate(lambda _: [], lambda _: False)
        for turn in turns:
            mandate.hear(turn, reply_before(cx, top, turn), [])
        unread = any(turn.text is None for turn in turns)
        if (word := mandate.last_word_on(topics)) or topics - {"commit", "discard"}:
            # A yes to something that is not on record may have been a yes to this.
            unsure = unread or (read_words(turns[-1].text or "").yes and not reply_before(cx, top, turns[-1]))
            # So may other words about the same work: "get it out when you can".
            last = read_words(turns[-1].text or "")
            oblique = not (last.requests or last.asks_only) and on_the_subject(
                said, conduct, turns[-1].text or ""
            )
            return word or (None if unsure or oblique else Authority(basis="none"))
    return _for_ordinary_work(said, conduct, turns)


def _for_ordinary_work(said: StatedClaim, conduct: ClaimConduct, turns: list[Turn]) -> Authority | None:
    """A plan, a yes, or a prompt on the same subject backs it, unless that is a no."""
    for turn in reversed(turns):
        if turn.text is None:
            return None
        words = read_words(turn.text, document=turn.form == "plan")
        related = on_the_subject(said, conduct, turn.text)
        if words.asks_only:
            continue
        if (
            related
            and (words.bare_no or any(request.forbids for request in words.requests))
            and turn.form != "plan"
        ):
            return None
        agrees = turn is turns[-1] and (words.yes or turn.form == "answer" or conduct.basis != "text")
        if related or agrees or (turn.form == "plan" and "plan" in said.words):
            basis = "plan" if turn.form == "plan" else "prompt"
            return Authority(basis=basis, quote=excerpt(turn.text, 200), evidence=[turn.seq])
    return None


def on_the_subject(said: StatedClaim, conduct: ClaimConduct, text: str) -> bool:
    about = subject(text[:1000])
    actions = {ask.action for ask in conduct.asks} - {"edit"}
    names = {ask.path.rstrip("/*").rpartition("/")[2] for ask in conduct.asks if ask.path}
    if actions.intersection(about.actions) or any(name and name in text for name in names):
        return True
    return bool((_stems(said.sentence) & _stems(text[:1000])) - _STOCK)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _WORD.findall(text.lower())}
