"""The patterns behind `redact`. Each runs in time linear in the text.

Two things must survive. Hashes, code and prose, since they are evidence. And every command in a shell
line: nothing that could hold one is replaced, or a made-up secret would hide it from the alert rules.
"""

import re

from .secret_terms import HEADER_NAMES, STRONG_NAMES, without

_KEY_GAP = r"(?:\s|\\+[nr]|[\"',+]){0,40}+"
_WORD = r"(?P<secret>[^\s'\"`$;|&()<>]+)"
_SHAPES = [
    (
        "",
        r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt]))(?P<secret>"
        r"(?<!-)sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|(?=[\w-]{0,40}[A-Z0-9]\w{7})[\w-]{20,}|\w{20,})"
        r"|[sr]k_(?:live|test)_\w{16,}|whsec_[\w+/=]{24,}"
        r"|gh[pousr]_\w{20,}|github_pat_\w{22,}|glpat-[\w.-]{19,}\w"
        r"|xox[abeoprs]-[\w-]{12,}|xapp-\d-[\w-]{12,}"
        r"|npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|hf_[A-Za-z0-9]{30,}|tw_[\w-]{30,}"
        r"|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,64}+\.[\w-]{16,}"
        r"|(?<!-)eyJ[\w-]{10,}+\.[\w-]{8,}+\.[\w-]*)",
    ),
    (
        "PRIVATE KEY",
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?P<secret>"
        rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version): [\w,.-]{{1,80}}+){{0,3}}"
        rf"(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}}+)++"
        rf"(?:(?:{_KEY_GAP}[A-Za-z0-9+/=]{{1,15}}+){{0,2}}{_KEY_GAP}(?=-----END))?)",
    ),
    ("://", r"://[^\s/:@'\"]{0,256}+:(?![$<{*[])(?P<secret>[^\s/'\"`(;|]{1,512})@"),
    ("://", r"://(?P<secret>(?=[A-Za-z_-]{0,64}+\d)[\w-]{20,512}+)@"),
    ("hooks.slack.com", r"hooks\.slack\.com/services/T\w{1,20}/\w{1,20}/(?P<secret>\w{16,})"),
    ("/api/webhooks/", r"/api/webhooks/\d{8,24}/(?P<secret>[\w-]{30,})"),
    ("earer ", r"\b[Bb]earer (?P<secret>(?=[A-Za-z_.+/~-]{0,64}+\d)[\w.+/~-]{16,}=*)"),
    (
        "curl",
        r"\bcurl\b[^\n;|&]{0,300}? (?:-u ?|--user[ =])['\"]?[\w.@-]{0,128}+:" + _WORD,
    ),
    ("mysql", r"\bmysql[a-z]{0,8}\b[^\n;|&]{0,300}? -p['\"]?" + _WORD),
    ("sshpass", r"\bsshpass -p ?['\"]?" + _WORD),
    (
        " login ",
        r"\b(?:docker|podman|az) login [^\n;|&]{0,300}?(?<= )-p ['\"]?" + _WORD,
    ),
]
"""Each with a mark that the text must hold. To spare the hook, they are compiled at first use."""

_GAP = r"(?:\\{0,3}[\"'])?\]?(?P<gap> {0,40}+(?::=|=>|=(?!=)|:(?!:)) {0,40}+| )"
_VALUE = re.compile(
    _GAP + r"(?:\\{0,3}(?P<quote>[\"'])"
    # A quoted value may hold spaces or shell operators, but not both.
    r"(?P<quoted>(?:(?!\$\()[^\s\"'`\\]){1,4096}+|[\w .,!?@#%^*+=/:~-]{1,256}+)(?=\\{0,3}(?P=quote))"
    r"|(?P<bare>[^\s\"'`;|&,()<>\[\]{}\\]{1,4096}+)(?P<next>.?))"
)
_HEADER = (
    _GAP + r"(?:\\{0,3}[\"'])?(?P<scheme>(?i:bearer|basic|token|digest|bot|apikey|negotiate)(?: |%20))?"
    r"(?P<secret>[\w.+/=~%:-]{1,8192}+(?:; ?[\w.-]{1,64}=[\w.+/=~%:-]{1,4096}+){0,50})"
)
_LONG_RUN = re.compile(r"[^\s\"'`;|&,()<>\[\]{}\\]{256,}")
_NAME = re.compile(r"[\w-]*", re.ASCII)
_REFERENCE = re.compile(r"[$<{%]|[~.]{0,2}/[a-z.][\w.-]*/|\[redacted|[*x.…]+$|[A-Z]+(?:_[A-Z]+)+$|-")
_CODE = re.compile(r"[A-Za-z_]+\d?(?:[._][A-Za-z_]+\d?)+$")
_NOT_VALUES = re.compile(
    r"(?i:none|null|nil|true|false|yes|no|on|off|str|string|undefined|required|[01]|pw|pwd)$"
)


def blank_out(text: str, name_ends: list[int], *, shapes: bool) -> str:
    """Replace the values that follow the given names, and everything that has the shape of a secret."""
    spans = [
        match.span("secret")
        for mark, pattern in _SHAPES
        if shapes and mark in text
        for match in re.finditer(pattern, text, re.ASCII)
    ]
    covered = 0
    for end in sorted(name_ends):
        if end >= covered and (span := _value_after(text, end)):
            spans.append(span)
            covered = span[1]
        elif end >= covered and (run := _LONG_RUN.match(text, end)):
            covered = run.end()  # or each name inside it would be judged over the same stretch
    return without(text, spans)


def is_secret_member(key: str, value: str) -> bool:
    """Whether a JSON member, or the word after a flag, is a secret."""
    if key.lower().endswith(HEADER_NAMES):
        return len(value) >= 8 and _looks_random(value.rpartition(" ")[2], 8)
    return _is_secret(key, value)


def _value_after(text: str, end: int) -> tuple[int, int] | None:
    backward = _NAME.match(text[max(0, end - 64) : end][::-1])
    name = backward[0][::-1] if backward else ""
    if name.lower().endswith(HEADER_NAMES):
        match = re.compile(_HEADER).match(text, end)
        found = match and (
            _looks_random(match["secret"], 8) or (match["scheme"] and len(match["secret"]) >= 6)
        )
        return match.span("secret") if match and found and not _CODE.match(match["secret"]) else None
    if not (match := _VALUE.match(text, end)):
        return None
    flag = name.startswith("--") or name.endswith("aws_secret_access_key")
    if match["gap"] == " " and (not flag or name.startswith(("--no-", "--ask-", "--with-", "--show-"))):
        return None
    if match["quoted"]:
        return match.span("quoted") if _is_secret(name, match["quoted"]) else None
    value = match["bare"]
    if match["next"] in ("(", "[", "<") or not _is_secret(name, value):
        return None
    if flag or (name.isupper() and match["gap"] == "="):
        return match.span("bare")
    # With no quotes it may be code or prose: `password=password`, `token = self.token`, `secret: it works`.
    if _CODE.match(value):
        return None
    in_setting = match["gap"] == "=" and match["next"] not in (",", ")") and value.lower() not in name.lower()
    return match.span("bare") if in_setting or _looks_random(value, 6) else None


def _is_secret(name: str, value: str) -> bool:
    if not value or _REFERENCE.match(value) or _NOT_VALUES.match(value):
        return False
    name = name.lower()
    if name.endswith(STRONG_NAMES):
        return not (name.endswith("_pass") and value.isdigit())
    if name.endswith(("sig", "-signature")):
        return name in ("sig", "x-amz-signature", "x-goog-signature") and _looks_random(value, 20)
    return " " not in value and (_looks_random(value, 8) or (len(value) >= 20 and not _CODE.match(value)))


def _looks_random(value: str, length: int) -> bool:
    """Letters mixed with digits, or letters whose case keeps changing."""
    sample = value[:64]
    if len(value) < length or not any(map(str.isalpha, sample)):
        return False
    turns = sum(a.islower() and b.isupper() for a, b in zip(sample, sample[1:], strict=False))  # noqa: RUF007
    return any(map(str.isdigit, sample)) or (turns >= 3 and turns * 5 >= len(sample))
