"""`turfwatch mcp`, driven by the official SDK's client over standard input and output."""

import asyncio
import os

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.running import TURFWATCH


def test_an_agent_asks_claims_and_checks_with_an_agents_rights(cli):
    cli("territory", "claim", "src/billing/**", "--agent", "ada")

    async def converse():
        command = StdioServerParameters(
            command=TURFWATCH[0], args=[*TURFWATCH[1:], "mcp", "--agent", "bo"], env=dict(os.environ)
        )
        async with stdio_client(command) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def ask(tool, **arguments):
                return (await session.call_tool(tool, arguments)).structured_content

            tools = {tool.name for tool in (await session.list_tools()).tools}
            assert tools == {"who_holds", "claim", "release", "check_approval", "request_approval"}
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
