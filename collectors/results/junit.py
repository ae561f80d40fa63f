"""A JUnit XML report as a `check` event: one for each commit that it names."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...schemas.delivery import Batch, Record
from ...schemas.errors import BadInput, TooLarge
from ...schemas.events import Json
from ...schemas.limits import MAX_ELEMENTS, MAX_NESTING
from ..base import Setup
from ..documents import Document
from ..texts import BLANKS, decode
from .common import MAX_FINDINGS, commit_in_name, source_of, time_or_none

_SUITE = re.compile(r"<(?:\w+:)?testsuites?[\s>/]", re.IGNORECASE)
_DECLARATION = re.compile(r"\A\s*+<\?xml[^>]*\?>", re.IGNORECASE)
_START = re.compile(r"^[ \t]*+<", re.MULTILINE)
_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding=.([\w-]+)")
# Test output brings terminal escapes, which XML forbids even as references.
_FORBIDDEN = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*(?:1?[0-8bcefBCEF]|1[9adAD])|0*(?:[0-8]|1[124-9]|2\\d|3[01]));"
)
_PROPERTIES = {
    "commit": "commit gitcommit commitsha commitid gitsha sha revision githubsha cicommitsha gitcommitid",
    "repo": "repo repository",
    "agent": "agent",
    "what": "what",
}
_FIELD_OF = {name: field for field, names in _PROPERTIES.items() for name in names.split()}


@dataclass
class _Run:
    about: Json
    counts: Counter[str] = field(default_factory=Counter)
    findings: list[Json] = field(default_factory=list)


def recognises(document: Document) -> bool:
    start = _START.search(document.head_text)
    return bool(start and _SUITE.search(document.head_text, start.start())) and not document.sample


def read(document: Document, setup: Setup) -> Iterator[Batch]:
    root = _parse(document)
    runs: dict[str | None, _Run] = {}
    _walk(root, {"commit": commit_in_name(document)}, runs)
    # Two runs with the same failures are still two runs, so what tells them apart goes into the key.
    digest = sha256(
        repr([(node.tag, sorted(node.attrib.items())) for node in root.iter()]).encode()
    ).hexdigest()
    records = [
        Record(_event(run), key=f"{digest[:24]}/{commit}", where=document.name)
        for commit, run in runs.items()
    ]
    yield Batch(source_of(document), records)


def _parse(document: Document) -> Element:
    """With expat itself, so that a limit stops it at once. Namespaces are not expanded: they mean nothing here."""
    name, text = document.name, _text(document.data())
    start = _START.search(text)  # a title, a fence or a build tool's chatter may come first
    builder, parser = TreeBuilder(), expat.ParserCreate("utf-8")
    elements = depth = 0

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements, depth
        elements, depth = elements + 1, depth + 1
        if depth > MAX_NESTING:
            raise BadInput(f"{name} nests its elements more than {MAX_NESTING} deep.")
        if elements > MAX_ELEMENTS:
            raise TooLarge(f"{name} has over {MAX_ELEMENTS:,} elements; split it.")
        builder.start(tag.rpartition(":")[2].lower(), attributes)

    def closed(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2].lower())

    def declared(*_: object) -> None:
        raise BadInput(f"{name} declares XML entities or defaults, which no test report needs.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.AttlistDeclHandler = declared
    body = _DECLARATION.sub("", text[start.start() if start else 0 :]).rstrip(BLANKS + "`")
    try:
        parser.Parse(_FORBIDDEN.sub("", body).encode(errors="replace"), True)
    except expat.ExpatError as error:
        hint = "was the test run cut short" if depth or not elements else "does it hold several reports"
        raise BadInput(f"{name} is not well-formed XML ({error}); {hint}?") from None
    return builder.close()


def _text(data: bytes) -> str:
    """Editors change the encoding and not its declaration, so bytes that are valid UTF-8 are read as that."""
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        if (declared := _ENCODING.match(data)) and not declared[1].lower().startswith(b"utf"):
            with suppress(LookupError, UnicodeError):
                return data.decode(declared[1].decode())
    return decode(data)


def _attributes(node: Element) -> dict[str, str]:
    return {name.lower(): value.strip() for name, value in node.attrib.items()}


def _walk(suite: Element, inherited: Json, runs: dict[str | None, _Run]) -> None:
    about = {**inherited, **_about(suite)}
    suites = [child for child in suite if child.tag in ("testsuite", "testsuites")]
    # A suite's own <error> is a failure to set up, and counts like a case.
    cases = [child for child in suite if child.tag == "testcase"]
    if _fault(suite) is not None:
        cases.append(suite)
    for child in suites:
        _walk(child, about, runs)
    if suites and not cases:
        return
    run = runs.setdefault(about["commit"], _Run(about))
    for case in cases:
        _count(case, run)
    if not cases:  # Some tools write only the totals.
        totals = {
            key: int(value) for key, value in _attributes(suite).items() if re.fullmatch(r"[0-9]{1,9}", value)
        }
        failed, skipped = totals.get("failures", 0) + totals.get("errors", 0), totals.get("skipped", 0)
        run.counts.update(
            failed=failed, skipped=skipped, passed=max(0, totals.get("tests", 0) - failed - skipped)
        )


def _about(suite: Element) -> Json:
    attributes = _attributes(suite)
    stated = [*attributes.items()] + [
        (named.get("name", ""), named.get("value") or (node.text or "").strip())
        for holder in suite
        if holder.tag == "properties"
        for node in holder
        for named in [_attributes(node)]
    ]
    about = {_FIELD_OF.get(re.sub("[^a-z]", "", name.lower())): value for name, value in stated if value}
    if not re.fullmatch("[0-9a-fA-F]{4,64}", about.get("commit", "")):
        about.pop("commit", None)  # Maven's `revision` is a version number.
    about["time"] = time_or_none(attributes.get("timestamp"))  # type: ignore[assignment]
    return {key: value for key, value in about.items() if key and value}


def _fault(case: Element) -> Element | None:
    return next((child for child in case if child.tag in ("failure", "error")), None)


def _count(case: Element, run: _Run) -> None:
    attributes, fault = _attributes(case), _fault(case)
    status = attributes.get("status", "").lower()
    if fault is None and status not in ("fail", "failed", "error"):
        skipped = status in ("notrun", "skipped", "disabled") or any(child.tag == "skipped" for child in case)
        run.counts["skipped" if skipped else "passed"] += 1
        return
    run.counts["failed"] += 1
    if len(run.findings) < MAX_FINDINGS:
        message = "" if fault is None else _attributes(fault).get("message") or fault.text or ""
        test = "::".join(filter(None, (attributes.get("classname"), attributes.get("name"))))
        finding = {
            "test": test[:300],
            "message": " ".join(message.split())[:300],
            "path": attributes.get("file", "")[:300],
        }
        run.findings.append({key: value for key, value in finding.items() if value})


def _event(run: _Run) -> Json:
    counts, about = run.counts, run.about
    event = {
        **about,
        "kind": "check",
        "what": "runtime" if about.get("what", "").lower() == "runtime" else "test",
        "commit": about["commit"] and about["commit"].lower(),
        # A report in which nothing ran is no pass.
        "outcome": "fail" if counts["failed"] else "pass" if counts["passed"] else None,
        "findings": run.findings,
        "counts": {name: counts[name] for name in ("passed", "failed", "skipped")},
        "format": "junit",
    }
    return {key: value for key, value in event.items() if value is not None}
