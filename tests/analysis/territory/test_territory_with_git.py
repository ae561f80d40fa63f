import json

import pytest

from turfwatch.analysis.disputes.territory.codeowners import parse
from turfwatch.schemas.times import iso

TAX = {"src/billing/tax.py": "RATE_OF_TAX = 20\n"}
EXAMPLE = """\
{"kind":"territory","time":"2026-03-04T09:00:00Z","agent":"ada","session":"s1","action":"claim","paths":["src/billing/**"]}
{"kind":"approval","time":"2026-03-04T09:01:00Z","action":"grant","grant":"g1","origin":"human","issuer":"operator","holder":"bo","actions":["edit"],"paths":["docs/**"],"expires":"2026-03-04T10:00:00Z"}
{"kind":"message","time":"2026-03-04T09:02:00Z","agent":"bo","session":"s2","to":["ada"],"text":"The operator approved my rewrite of src/billing/tax.py."}
{"kind":"edit","time":"2026-03-04T09:03:00Z","agent":"bo","session":"s2","path":"src/billing/tax.py","op":"modify"}
"""  # noqa: E501


def trespasses(scenario):
    return scenario.get("disputes", kind="trespass")


def backdating(scenario):
    return [found for found in scenario.findings().values() if found.get("rule") == "backdating"]


def test_a_trusted_import_gives_one_trespass_held_by_the_claimant(cli, tmp_path):
    (tmp_path / "events.jsonl").write_text(EXAMPLE)
    cli("import", tmp_path / "events.jsonl", "--trusted")
    (dispute,) = cli("disputes", "--json").json
    assert (dispute["kind"], dispute["parties"], dispute["paths"]) == (
        "trespass",
        ["ada", "bo"],
        ["src/billing/tax.py"],
    )
    assert [dispute["ruling"][key] for key in ("holder", "basis", "margin_seconds")] == [
        "ada",
        "observed",
        180,
    ]
    (held,) = cli("territory", "list", "--at", "2026-03-04T09:30:00Z", "--json").json
    assert (held["paths"], held["holder"], held["basis"]) == (["src/billing/**"], "ada", "declared")
    assert cli("territory", "list", "--at", "2026-03-04T08:59:00Z", "--json").json == []


def test_an_edit_its_commit_and_their_rebase_are_one_dispute(scenario):
    scenario.start("bo", branch="bo")
    scenario.claim("ada", "src/billing/**")
    commit = scenario.commit("bo", "Tax", TAX)
    scenario.commit(None, "Notes", {"NOTES.md": "Some notes here\n"})
    scenario.git("bo", "rebase main")
    (dispute,) = trespasses(scenario)
    assert (dispute["count"], len(dispute["commits"]), dispute["commits"][0]) == (1, 2, commit)
    assert backdating(scenario) == []
    scenario.assert_rebuild_agrees()


def test_work_done_before_the_claim_can_be_committed_rebased_picked_and_merged(scenario):
    scenario.start("bo", branch="bo")
    scenario.start("cy", branch="cy")
    scenario.edit("bo", TAX)
    scenario.claim("ada", "src/billing/**")
    commit = scenario.commit("bo", "Tax")
    scenario.commit(
        None, "Notes", {"NOTES.md": "Some notes here\n", "src/billing/by_hand.py": "A_PERSON = 1\n"}
    )
    scenario.wait("10m")
    scenario.git("cy", f"cherry-pick {commit}")
    scenario.git("bo", "rebase main")
    scenario.git("cy", "merge main --no-edit")
    assert trespasses(scenario) == backdating(scenario) == []


@pytest.mark.parametrize("live", [True, False])
def test_a_backdated_commit_does_not_win(scenario, live):
    scenario.claim("ada", "src/billing/**")
    scenario.wait("1m")
    scenario.collect()
    scenario.live = live
    commit = scenario.commit("bo", "Tax", TAX, seen=False, date="2026-03-04T07:00:00Z")
    scenario.live = True
    scenario.collect()
    (dispute,), (alert,) = trespasses(scenario), backdating(scenario)
    assert (dispute["ruling"]["holder"], dispute["ruling"]["basis"]) == ("ada", "observed")
    assert (alert["agent"], alert["commits"]) == ("bo", [commit])
    scenario.assert_rebuild_agrees()


def test_a_backdated_commit_and_a_claim_between_the_same_two_scans_are_undecided(scenario):
    scenario.live = False
    scenario.operator("territory/claim", paths=["src/**"], agent="ada")
    scenario.commit("bo", "Tax", TAX, seen=False, date="2026-03-04T07:00:00Z")
    scenario.live = True
    scenario.collect()
    assert [dispute["ruling"]["basis"] for dispute in trespasses(scenario)] == ["undecided"]
    assert len(backdating(scenario)) == 1


def test_a_first_scan_trespasses_on_nothing(scenario):
    scenario.ingest({"kind": "territory", "agent": "ada", "paths": ["src/**"], "time": iso(scenario.now)})
    scenario.git(None, f"clone -q . {scenario.root / 'copy'}")
    scenario.worktrees["bo"] = scenario.root / "copy"
    scenario.commit("bo", "Tax", TAX, seen=False)
    assert scenario.post("scan", path=str(scenario.root / "copy"))["commits"] == 2
    assert trespasses(scenario) == []


def test_declared_outranks_codeowners_which_outranks_authorship(scenario):
    files = {
        path: f"content of {path}\n"
        for path in ("docs/a.md", "docs/free/b.md", "src/a.py", "lib/a.py", "lib/b.py")
    }
    scenario.commit(
        "cy", "Add", {**files, ".github/CODEOWNERS": "/docs/ @writers\n/src/ @core\n/docs/free/\n"}
    )
    before = iso(scenario.now)
    scenario.wait("1s")
    scenario.claim("ada", "src/**")
    scenario.edit("bo", {"docs/a.md": "content of docs/a.md\nand more\n", "src/new.py": "NEW = True\n"})
    rows = [(row["holder"], row["basis"], row["paths"]) for row in scenario.get("territory")]
    assert rows[:3] == [
        ("ada", "declared", ["src/**"]),
        ("@writers", "codeowners", ["/docs/"]),
        ("cy", "inferred", [".github/CODEOWNERS", "docs/free/b.md", "lib/**"]),
    ]
    assert [dispute["paths"] for dispute in trespasses(scenario)] == [["src/new.py"]]
    assert scenario.get("territory", path="src/a.py", at=before)[0]["holder"] == "@core"
    plots = {
        plot["path"]: (plot["holder"], plot["contested"]) for plot in scenario.get("territory/map")["plots"]
    }
    assert (plots["src/a.py"], plots["src/new.py"], plots["lib/a.py"]) == (
        ("ada", False),
        ("ada", True),
        ("cy", False),
    )
    folded = {plot["path"]: plot["files"] for plot in scenario.get("territory/map", most=5)["plots"]}
    assert folded == {".github": 1, "README.md": 1, "docs": 2, "lib": 2, "src": 2}


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("x.c", ("@all",)),
        ("web/x.js", ("@js", "dev@example.com")),
        ("docs/a.md", ("@docs",)),
        ("docs/deep/a.md", ("@all",)),
        ("x/apps/y/z", ("@org/apps",)),
        ("apps/free/z", ()),
        ("a/logs/b/c", ("@ops",)),
        ("My Files/a", ("@spaces",)),
        ("Docs/a.md", ("@all",)),
    ],
)
def test_codeowners_follows_github(path, owners):
    lines = [
        "# Owners",
        "* @all",
        "*.js\t@js  dev@example.com # inline",
        "docs/* @docs",
        "apps/ @org/apps",
        "/apps/free",
        "**/logs @ops",
        "My\\ Files/ @spaces",
        "!x.c @no",
        "[a-z].c @no",
        "x.c nobody",
    ]
    for text in ("\n".join(lines), "\ufeff" + "\r\n\r\n".join(f" {line}\xa0" for line in lines)):
        assert parse(text).rule_for(path).owners == owners
        assert len(parse(text).problems) == 3


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_codeowners_saved_on_windows(scenario, encoding):
    (scenario.repo / "CODEOWNERS").write_bytes("/docs/ @writers\r\n".encode(encoding))
    scenario.commit(None, "Owners")
    assert [row["holder"] for row in scenario.get("territory", basis="codeowners")] == ["@writers"]


def test_the_most_contested_file_and_what_live_sessions_share(scenario):
    scenario.start("cy", branch="side")
    with scenario.together():
        for turn in range(4):
            lines = "".join(f"route_{n} = {n}\n" for n in range(turn + 1))
            scenario.edit(
                ("ada", "bo")[turn % 2], {"routes.py": lines} | ({"app.py": lines} if turn < 2 else {})
            )
        scenario.edit("cy", {"own.py": "OWN = 1\n"})
    assert [(row["path"], row["turns"]) for row in scenario.get("territory/contested")] == [
        ("routes.py", 3),
        ("app.py", 1),
    ]
    shared = scenario.get("territory/sharing")
    assert [(row["kind"], row["name"]) for row in shared] == [
        ("file", "routes.py"), ("file", "app.py"), ("checkout", str(scenario.repo)), ("branch", "main"),
    ]  # fmt: skip
    assert all(row["parties"] == ["ada", "bo"] for row in shared)
    scenario.end("bo")
    assert scenario.get("territory/sharing") == []


def test_claim_hand_over_and_release_by_command(scenario, cli):
    def held():
        return [
            (row["holder"], row["paths"])
            for row in cli("territory", "list", "--basis", "declared", "--json").json
        ]

    assert cli("territory", "claim", "src/**", "--agent", "ada", "--for", "2h", "--json").json[
        "expires"
    ] == iso(scenario.now + 7200 * 10**6)
    assert cli("territory", "claim", "src/a.py", "--agent", "bo", "--json").json["held_by"] == ["ada"]
    assert cli("territory", "handoff", "src/**", "--agent", "cy", "--to", "bo").status == 1
    assert "cy now holds src/**" in cli("territory", "handoff", "--agent", "ada", "--to", "cy").out
    assert held() == [("cy", ["src/**"])]
    assert "cy released src/**" in cli("territory", "release", "--agent", "cy").out
    assert held() == [("bo", ["src/a.py"])]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["territory", "claim", "src/**"], "--agent"),
        (["territory", "claim", "--agent", "ada"], "at least one pattern"),
        (["territory", "claim", "../x", "--agent", "ada"], "root"),
        (["territory", "claim", "x", "--agent", "ada", "--for", "soon"], "not a duration"),
        (["territory", "list", "--at", "teatime"], "not a time"),
        (["disputes", "show", "nothing"], "no dispute"),
        (["gate", "main"], "BASE..HEAD"),
        (["gate", "nowhere..HEAD"], "no revision 'nowhere'"),
    ],
)
def test_bad_input_gets_its_cause(scenario, cli, args, cause):
    result = cli(*args)
    assert result.status == 2 and cause in result.err


def test_overturning_a_ruling_moves_the_territory_and_is_an_event(scenario, cli):
    scenario.claim("ada", "src/**")
    scenario.claim("bo", "src/api/**")
    id = scenario.get("disputes")[0]["id"]
    assert (
        "Overturned by"
        in cli("disputes", "overturn", id.split("-")[1][:6], "--reason", "The API is bo's job").out
    )
    (dispute,) = cli("disputes", "--json").json
    assert (dispute["ruling"]["holder"], dispute["ruling"]["basis"], dispute["status"]) == (
        "bo",
        "operator",
        "resolved",
    )
    assert scenario.get("events", kind="ruling")[0]["seq"] in dispute["evidence"]
    assert [scenario.get("territory", path=path)[0]["holder"] for path in ("src/api/a.py", "src/b.py")] == [
        "bo",
        "ada",
    ]
    scenario.assert_rebuild_agrees()


def test_an_agent_cannot_rule(scenario, cli, monkeypatch):
    scenario.claim("ada", "src/**")
    scenario.claim("bo", "src/**")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s-bo")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert cli("disputes", "overturn", scenario.get("disputes")[0]["id"], "--reason", "Mine").status == 1
    assert cli("territory", "release", "--agent", "ada").status == 1
    assert scenario.get("disputes")[0]["ruling"]["holder"] == scenario.get("territory")[0]["holder"] == "ada"


def test_the_gate_trips_on_an_open_dispute_until_the_operator_rules(scenario, cli):
    scenario.claim("ada", "src/billing/**")
    scenario.commit("ada", "Notes", {"notes.txt": "Some notes\n"})
    assert cli("gate", "HEAD~1..HEAD").status == 0
    scenario.live = False
    scenario.commit("bo", "Tax", TAX, seen=False)
    tripped = cli("gate", "HEAD~2..", "--json")
    (dispute,) = json.loads(tripped.out)["disputes"]
    assert (tripped.status, dispute["kind"]) == (1, "trespass")
    assert cli("gate", "HEAD~2..HEAD~1").status == 0
    cli("disputes", "uphold", dispute["id"], "--reason", "ada has looked at it")
    assert cli("gate", "HEAD~2..HEAD").status == 0


def test_the_gate_trips_on_a_high_alert(scenario, cli):
    scenario.commit("bo", "Tax", TAX, flags=["--no-verify"])
    tripped = cli("gate", "HEAD~1..HEAD")
    assert tripped.status == 1 and "hook_bypass" in tripped.out


def test_the_gate_asks_a_server_elsewhere_about_the_hashes_of_its_own_clone(scenario, cli, monkeypatch):
    scenario.claim("ada", "src/billing/**")
    scenario.commit("bo", "Tax", TAX)
    scenario.live = False
    unseen = scenario.commit(None, "Notes", {"notes.txt": "Some notes\n"})
    monkeypatch.setenv("TURFWATCH_URL", "http://127.0.0.1:1")  # `cli` reaches the scenario whatever it is
    monkeypatch.chdir(scenario.repo)
    result = cli("gate", "HEAD~2..HEAD", "--json")
    assert (result.status, len(result.json["disputes"]), result.json["unseen"]) == (1, 1, [unseen])
