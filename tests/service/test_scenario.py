def test_scripted_agents_are_seen_by_the_real_collectors(scenario):
    scenario.start("ada", client="claude", model="model-a")
    scenario.claim("ada", "src/**")
    scenario.commit("ada", "Add tax", {"src/tax.py": "RATE = 0.2\n"})
    scenario.grant("bo", "edit", paths="docs/**", expires="1h")
    scenario.flag("FREEZE")

    sources = {event["kind"]: event["source"].split(":")[0] for event in scenario.get("events")}

    assert (
        sources.items() >= {"session": "hook", "territory": "bus", "approval": "bus", "flag": "flags"}.items()
    )
    scenario.assert_rebuild_agrees()


def test_a_command_beside_a_scenario_sees_its_events(scenario, cli):
    scenario.say("ada", "Taking billing.")

    assert [event["text"] for event in cli("events", "--kind", "message", "--json").json] == [
        "Taking billing."
    ]
