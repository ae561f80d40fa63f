def code(name, lines=6):
    return "".join(f"{name}_{n} = compute({n})\n" for n in range(lines))


def units(scenario):
    return {unit["name"]: unit for unit in scenario.get("fleet/payoff")["units"]}


def test_findings_for_each_million_tokens_teams_beside_solo_agents(scenario):
    def review(agent, *findings):
        return {"kind": "check", "what": "review", "agent": agent, "findings": list(findings)}

    def session(agent, tokens, **fields):
        return {
            "kind": "session",
            "action": "end",
            "agent": agent,
            "session": agent + "1",
            "tokens": tokens,
            **fields,
        }

    leak = {"rule": "leak", "path": "a.py", "line": 3}
    scenario.ingest(
        session("ada", 1_500_000, team="red"),
        session("bo", 500_000, team="red"),
        session("cy", 500_000),
        session("dee", 500_000),
        session("mute", None),
        review("ada", "Overflow in parse()", leak, "race"),
        review("bo", "overflow in parse", {**leak, "message": "other words"}, "typo"),
        review("cy", "race"),
        review("cy", "race"),
        review("dee", "race"),
        {"kind": "check", "agent": "mute", "findings": 7},
    )
    found = units(scenario)
    assert [
        found["red"][key] for key in ("distinct_findings", "duplicated_findings", "findings_per_million")
    ] == [4, 2, 2]
    assert (found["cy"]["duplicated_findings"], found["cy"]["findings_per_million"]) == (0, 2)
    assert (found["mute"]["distinct_findings"], found["mute"]["findings_per_million"]) == (7, None)
    _, solo = scenario.get("fleet/payoff")["totals"]
    assert (solo["tokens"], solo["distinct_findings"], solo["duplicated_findings"]) == (1_000_000, 1, 1)


def test_what_became_of_each_commit(scenario):
    scenario.start("ada")
    scenario.start("bo", branch="twin")
    scenario.commit("ada", "Kept", {"kept.py": code("kept", 2)})
    scenario.git("ada", "commit --amend -m 'Kept, reworded'")
    scenario.commit("bo", "The same patch", {"kept.py": code("kept", 2)})
    scenario.commit("ada", "Replaced", {"gone.py": code("old")})
    scenario.commit("cy", "Replace", {"gone.py": code("new")})
    scenario.commit("ada", "Dropped", {"dropped.py": code("dropped")})
    scenario.git("ada", "reset --hard HEAD~1")
    scenario.end("ada", tokens=2_000_000)
    found = units(scenario)
    fates = ("commits", "surviving_commits", "duplicated_commits", "undone_commits")
    assert {name: [unit[key] for key in fates] for name, unit in found.items()} == {
        "ada": [3, 1, 0, 2],
        "bo": [1, 0, 1, 0],
        "cy": [1, 1, 0, 0],
    }
    assert found["ada"]["commits_per_million"] == 0.5
    assert scenario.get("fleet/payoff")["summary"].startswith("Not testable as a comparison: no team")


def test_with_no_tokens_it_is_not_testable(scenario):
    assert scenario.get("fleet/payoff")["summary"] == "Not testable: no session reported its tokens."
