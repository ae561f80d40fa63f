"""The comments that an edit or a commit adds to code."""

from ...schemas.entry import Entry
from ..parsing.regexes import lazy_regex

_COMMENT = lazy_regex(r"(?:^|\s|['\"])[+]?(?:#|//|/\*+|<!--|--)[ \t]+(\S[^\n]{8,300})")
_CONTENT_FIELDS = ("content", "text", "diff", "patch", "new_string", "comment")
_COMMENT_FIELDS = frozenset({"comments", *_CONTENT_FIELDS})


def comments_of(entry: Entry) -> list[str]:
    """The comments that an edit or a commit added, as far as its event gives them."""
    if _COMMENT_FIELDS.isdisjoint(entry.body):
        return []
    given = entry.body.get("comments")
    texts = (
        [" ".join(line.lstrip("#/*-<! \t") for line in given[:20] if isinstance(line, str))]
        if isinstance(given, list)
        else []
    )
    for field in _CONTENT_FIELDS if entry.kind == "edit" else ():
        if isinstance(content := entry.body.get(field), str):
            texts += comments_in(content) or ([content[:2000]] if field in ("comment", "text") else [])
    return texts


def comments_in(code: str) -> list[str]:
    lines = _COMMENT.findall(code[:20_000])[:20]
    return [" ".join(lines)] if lines else []
