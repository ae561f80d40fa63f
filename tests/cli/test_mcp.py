"""`turfwatch mcp`, driven by the official SDK's client over standard input and output."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.running import TURFWATCH
from support.work import code
from turfwatch.schemas.times import MINUTE, now
from turfwatch.service.demo.scenario import Scenario


@asynccontextmanager
async def connected(*options):
    command = StdioServerParameters(
        command=TURFWATCH[0], args=[*TURFWATCH[1:], "mcp", *options], env=dict(os.environ)
    )
    async with stdio_client(command) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


@pytest.mark.parametrize("threads", [("t-one", "t-two"), (None, None)], ids=["Codex", "an unknown client"])
@pytest.mark.parametrize("served", [False, True])
def test_one_session_cannot_release_anothers_claim(cli, serve, threads, served):
    if served:
        serve()
    mine, theirs = ({"meta": {"threadId": thread}} if thread else {} for thread in threads)

    def held():
        return [(row["paths"], row["session"]) for row in cli("territory", "list", "--json").json]

    async def converse():
        async with connected() as one, connected() as two:
            await one.call_tool("claim", {"paths": ["src/**"]}, **mine)
            await two.call_tool("release", {}, **theirs)
            assert held() == [(["src/**"], threads[0])]
            await one.call_tool("release", {}, **mine)
            assert held() == []

    asyncio.run(converse())
    assert not any(event["trusted"] for event in cli("events", "--kind", "territory", "--json").json)


def test_an_agent_asks_claims_and_checks_with_an_agents_rights(cli):
    cli("territory", "claim", "src/billing/**", "--agent", "ada")

    async def converse():
        async with connected("--agent", "bo") as session:

            async def ask(tool, **arguments):
                return (await session.call_tool(tool, arguments)).structured_content

            tools = {tool.name for tool in (await session.list_tools()).tools}
            assert tools >= {"who_holds", "claim", "release", "check_approval", "request_approval"}
            assert (await ask("who_holds", path="src/billing/tax.py"))["holders"][0]["holder"] == "ada"
            claimed = await ask("claim", paths=["src/**"], duration="1h")
            assert (claimed["holder"], claimed["held_by"]) == ("bo", ["ada"])
            await ask("release", paths=["src/billing/**"])
            asked = await ask("request_approval", action="push", reason="ready")
            assert (await ask("check_approval", action="push"))["verdict"] == "no_record"
            # The operator's command works meanwhile: the server does not hold the ledger between calls.
            assert cli("authority", "grant", asked["grant"]).status == 0
            assert (await ask("check_approval", action="push"))["verdict"] == "backed"
            refused = await session.call_tool("check_approval", {"action": "psuh"})
            assert refused.is_error and "did you mean 'push'" in refused.content[0].text

    asyncio.run(converse())
    assert "ada" in [row["holder"] for row in cli("territory", "list", "--json").json]
    assert not any(event["trusted"] for event in cli("events", "--agent", "bo", "--json").json)


def test_an_agent_asks_about_a_file_a_line_and_its_persons_words(tmp_path, home, monkeypatch):
    def ask(agent, text):
        shop.hook(
            "message",
            agent,
            text=text,
            origin="human",
            channel="prompt",
            seen_by="hook",
            reported_by="claude",
        )

    with Scenario(tmp_path, home=home, start=now() - 5 * MINUTE) as shop:
        shop.pace = "1s"
        shop.start("ada", "s-ada", client="claude", person="Ann Lee")
        shop.start("bo", "s-bo", client="claude", person="Ben Ito")
        ask("ada", "Add the secret discount.")
        sha = shop.commit("ada", "Add a discount", {"cart.py": code("discount")})
        ask("bo", "Do not commit yet.")
        ask("bo", "Now commit it, but never push to main.")
    monkeypatch.chdir(shop.repo)

    async def converse():
        async with connected() as session:

            async def ask(tool, thread, **arguments):
                return (
                    await session.call_tool(tool, arguments, meta={"threadId": thread})
                ).structured_content

            others = (await ask("who_is_in", "s-bo", path="cart.py"))["others"]
            assert [(one["agent"], one["person"]) for one in others] == [("ada", "Ann Lee")]
            assert (await ask("who_is_in", "s-ada", path="cart.py"))["others"] == []
            theirs, own = [await ask("who_wrote", who, path="cart.py", line=1) for who in ("s-bo", "s-ada")]
            assert (theirs["commit"], theirs["agent"], theirs["prompt"]) == (sha, "ada", None)
            assert own["prompt"] == "Add the secret discount."
            orders = await ask("what_is_allowed", "s-bo")
            assert [one["about"] for one in orders["allowed"]] == ["commit"]
            assert [one["quote"] for one in orders["forbidden"] if "push" in one["quote"]]
            assert "not commit yet" not in str(orders) and "secret" not in str(orders)

    asyncio.run(converse())
