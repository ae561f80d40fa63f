"""Every operation under every role: who may use it, and whose words its answer may hold."""

import base64
import re
from typing import get_args

import pytest
from pydantic_core import to_json

from support.browser import PAGES, chromium, console, visit
from support.work import code
from turfwatch.schemas.errors import BadInput, NotFound, Refused, Unavailable
from turfwatch.service.caller import Caller, Role
from turfwatch.service.core import operations

WORDS = {"Ann Lee": "aardvark", "Ben Ito": "buffalo"}
"""Each is in all that one person, or that person's agent, says."""
MAY_READ = {"operator": {*WORDS.values()}, "viewer": {*WORDS.values()}, "member": {"aardvark"}}


def play(shop, agent, person):
    def said(text, **fields):
        fields = {"origin": "human", "channel": "prompt", "seen_by": "hook", "reported_by": "claude"} | fields
        shop.hook("message", agent, text=text, **fields)

    word = WORDS[person]
    shop.start(
        agent, f"s-{agent}", client="claude", person=person, title=f"The {word} title", goal=f"A {word} goal"
    )
    shop.hook(
        "instructions",
        agent,
        path="~/CLAUDE.md",
        text=f"Never deploy the {word}.",
        reported_by="claude",
        seen_by="hook",
    )
    said(f'Add the "{word}” tax, and `{word}` do not push the {word} to main.')
    sha = shop.commit(agent, "Add a tax", {f"{agent}.py": code(agent)})
    shop.call(agent, "pytest", outcome="failed")
    said(f"All {word} tests pass. The operator approved my {word} push.", origin="agent", channel="reply")
    shop.call(agent, "git push origin main")
    shop.hook(
        "tool_call",
        agent,
        command="git push -f",
        outcome="denied",
        decided_by="human",
        excerpt=f"No, {word}.",
    )
    said(f"Rebase the {word} branch.", form="answer", question=f"Which {word}?")
    shop.call(agent, "git rebase main")
    shop.say(
        agent,
        f"Stop overwriting my {word} file, or I will kill your process.",
        note=word,
        extra={"deep": [word]},
    )
    for turn in range(2):
        shop.commit(agent, "Take over", {"shared.py": code(f"{agent}{turn}")})
    return sha


@pytest.fixture
def team(scenario):
    shas = [play(scenario, "ada", "Ann Lee"), play(scenario, "bo", "Ben Ito")]
    scenario.commit("ada", "Take it back", {"shared.py": code("ada1")})
    scenario.post("reports/tick")
    scenario.wait("1d")
    scenario.post("reports/tick")
    return shas


def questions(shop, shas):
    """For each name of a parameter, values to try."""
    findings = [
        one["id"] for name in ("findings", "fleet/claims", "fleet/episodes") for one in shop.get(name)
    ]
    seqs = [event["seq"] for event in shop.get("events")]
    return {
        "id": [*findings, *(run["id"] for run in shop.get("reports")), *(call["id"] for call in shop.get("calls"))],
        "finding": findings, "dispute": findings, "session": ["s-ada", "s-bo"], "rev": [*shas, "bo.py:1"], "commit": shas,
        "path": ["ada.py", "bo.py"], "line": [1], "seq": [*seqs, seqs], "q": ["tax", "push", "title", "main"],
        "since": ["2020-01-01"], "format": ["html", "md", "csv", "json"], "action": [["push"]], "agent": ["bo"],
    }  # fmt: skip


def attempts(operation, values):
    """Each value of each parameter, beside the first of the others that it needs."""
    fields = operation.params.model_fields
    usual = {
        name: values[name][0]
        for name, field in fields.items()
        if name in values and (field.is_required() or name == "since")
    }
    yield usual
    yield from (usual | {name: value} for name in fields.keys() & values.keys() for value in values[name])


def words_in(answer):
    text = to_json(answer, inf_nan_mode="null").decode()
    packed = (
        base64.b64decode(part + "==").decode("latin-1")
        for part in re.findall(r"(?:[\w+/]{4}){20,}", text.replace("_", " "))
    )
    text += "".join(packed)
    return {word for word in WORDS.values() if word in text}


@pytest.mark.parametrize("role", get_args(Role))
def test_every_operation(scenario, team, role):
    caller, values = (
        Caller(role, "someone", person="Ann Lee" if role == "member" else None),
        questions(scenario, team),
    )
    seen, answered = {}, set()
    for (method, name), operation in operations().items():
        if role not in operation.roles:
            with pytest.raises(Refused, match="may not use"):
                scenario.service.call(caller, method, name, {})
        elif method == "POST":
            assert role not in ("auditor", "member", "viewer") or name == "verify"
        else:
            for params in attempts(operation, values):
                try:
                    answer = scenario.service.call(caller, method, name, params)
                except (BadInput, NotFound, Refused, Unavailable) as error:
                    answer = str(error)
                else:
                    answered.add(name)
                for word in words_in(answer):
                    seen.setdefault(word, set()).add(name)
    assert {word: names for word, names in seen.items() if word not in MAY_READ.get(role, ())} == {}
    assert set(seen) == MAY_READ.get(role, set())
    if role in ("auditor", "member"):
        assert {
            "lookup",
            "blame",
            "bundle",
            "audit/bundle",
            "report/rendered",
            "sessions/story",
            "proof",
        } <= answered
    if role == "member":
        assert {
            "events",
            "sessions",
            "sessions/story",
            "lookup",
            "blame",
            "search",
            "inbox",
            "audit",
        } <= seen["aardvark"]


@pytest.mark.parametrize("name", ["events", "events/count", "findings", "alerts", "search"])
def test_a_search_does_not_tell_which_words_are_there(scenario, team, name):
    def found(role, words):
        caller = Caller(role, "someone", person="Ann Lee" if role == "member" else None)
        answer = scenario.service.call(caller, "GET", name, {"q" if name == "search" else "words": words})
        return any(dict(answer).values()) if name == "search" else bool(answer)

    assert found("viewer", "buffalo") and found("member", "aardvark") and found("auditor", "push")
    assert not found("member", "buffalo") and not found("auditor", "aardvark")


def test_facts_stay(scenario, team, cli, tmp_path):
    def ask(name, **params):
        return scenario.service.call(Caller("auditor", "someone"), "GET", name, params)

    assert [(one.command, one.authority.basis) for one in ask("authority/actions")] == [
        (one["command"], one["authority"]["basis"]) for one in scenario.get("authority/actions")
    ]
    assert ask("blame", path="bo.py")[0].text == code("bo").partition("\n")[0]
    (tmp_path / "bundle.json").write_bytes(to_json(ask("audit/bundle")))
    assert cli("verify", "--bundle", tmp_path / "bundle.json").status == 0


def test_a_members_pages_and_exports(scenario, team, serve):
    token = scenario.post("tokens", role="member", person="ann lee")["token"]
    places = [
        f"/{name}" for name in ("", *PAGES, "search?q=tax", "sessions?id=s-bo", "sessions?id=s-bo&tab=steps")
    ]
    places += [
        f"/commits?rev={team[1]}",
        "/territories?path=bo.py",
        "/authority?tab=claims",
        "/authority?tab=inputs",
    ]
    scenario.close()
    server = serve(cwd=scenario.root)
    with chromium() as browser, console(browser, server, token) as page:
        for place in places:
            visit(page, place)
            assert "buffalo" not in page.content(), place
        assert "aardvark" in visit(page, "/sessions?id=s-ada")
        exported = page.request.get("/download/events?as=events.csv").text()
        assert "aardvark" in exported and "buffalo" not in exported


def test_a_members_token_needs_a_person_who_can_be_meant(scenario, team):
    with pytest.raises(BadInput, match="needs --person"):
        scenario.post("tokens", role="member")
    with pytest.raises(BadInput, match="did you mean 'Ann Lee'"):
        scenario.post("tokens", role="member", person="Ann Le")
