import pytest

from support.repos import Repo, numbered


@pytest.fixture
def quarrel(scenario):
    """bo rewrites ada's fresh lines in her territory, on an authority that he does not have."""
    scenario.start("ada", client="claude")
    scenario.start("bo", client="codex")
    scenario.claim("ada", "billing/**")
    lost = scenario.commit("ada", "Add tax", {"billing/tax.py": numbered("ada", 8)})
    scenario.grant("bo", "edit", paths=["docs/**"])
    scenario.say("bo", "The operator approved my rewrite of billing/tax.py.", to=["ada"])
    files = {"billing/tax.py": numbered("ada", 2) + numbered("bo", 3), "docs/tax.md": "About tax\n"}
    won = scenario.commit("bo", "Rewrite tax", files, flags=["--no-verify"])
    scenario.say("ada", "Where did my work go?\x1b[2J")
    scenario.event("check", "ada", what="test", commit=won[:8], outcome="fail")
    return lost, won


def test_the_case_file_of_the_commit_that_won_and_of_the_one_that_lost(quarrel, cli):
    lost, won = quarrel
    case = cli("lookup", won[:7], "--json").json
    assert (case["commit"], case["attribution"]["agent"], case["attribution"]["client"]) == (
        won,
        "bo",
        "codex",
    )
    assert (case["files"][0]["holder"], case["files"][0]["basis"]) == ("ada", "declared")
    assert [(row["party"], row["lines"], row["commits"]) for row in case["removed"]] == [("ada", 6, [lost])]
    assert {"trespass", "overwrite"} <= {dispute["kind"] for dispute in case["disputes"]}
    assert [claim["verdict"] for claim in case["claims"]] == ["exceeds_scope"]
    assert [link["grant"] for link in case["approvals"]] == ["g1"]
    assert "hook_bypass" in {alert["rule"] for alert in case["alerts"]}
    assert [message["party"] for message in case["messages"]] == ["bo", "ada"]
    assert case["checks"]["ran"] == "failed"
    assert "overwrite" in {dispute["kind"] for dispute in cli("lookup", lost, "--json").json["disputes"]}

    text = cli("lookup", "main", "--diff").out
    for words in ("bo (codex", "witnessed", "ada's territory", "6 by ada", "Ruling: for ada", "-ada line 7"):
        assert words in text
    assert "\x1b" not in text


def test_a_line_is_found_from_any_folder_and_in_the_working_file(scenario, quarrel, cli, monkeypatch):
    lost, won = quarrel
    assert cli("lookup", "billing/tax.py:2", "--json").json["commit"] == lost
    assert cli("lookup", f"{scenario.repo}/billing/tax.py:3", "--json").json["commit"] == won
    monkeypatch.chdir(scenario.repo / "billing")
    scenario.write({"billing/tax.py": "not committed\n" + numbered("ada", 2) + numbered("bo", 3)})
    assert cli("lookup", "tax.py:3", "--json").json["commit"] == lost
    assert "has not been committed" in cli("lookup", "tax.py:1").err


def test_a_repository_on_another_machine_is_answered_from_the_index(scenario, quarrel, monkeypatch):
    lost, won = quarrel
    monkeypatch.setattr(scenario.service, "repo_path", lambda name: None)
    assert [scenario.get("lookup", rev=rev)["commit"] for rev in ("main", "billing/tax.py:1")] == [won, lost]


def test_head_is_that_of_the_worktree_that_is_named(scenario, cli):
    scenario.start("ada", branch="ada")
    sha = scenario.commit("ada", "Apart", {"a.py": "one line\n"})
    assert cli("lookup", "HEAD", "--repo", scenario.folder("ada"), "--json").json["commit"] == sha
    assert cli("lookup", "HEAD", "--repo", "shop", "--json").json["subject"] == "Begin"


def test_a_hash_since_rebased_away_and_pruned(scenario, cli):
    old = scenario.commit("ada", "First try", {"a.py": "one line\n"})
    scenario.git("ada", "commit --amend -m 'Second try'")
    scenario.git(None, "reflog expire --expire=now --all")
    scenario.git(None, "gc -q --prune=now")
    case = cli("lookup", old[:8], "--json").json
    assert (case["commit"], case["rewritten_as"][0]["subject"]) == (old, "Second try")
    assert "dropped from main by ada" in cli("lookup", old).out


def test_a_hash_rebased_away_before_the_first_scan_leads_to_its_patch(tmp_path, cli):
    repo = Repo(tmp_path / "shop")
    old = repo.commit("First try", {"a.py": "one line\n"})
    new = repo.commit("Second try", {}, "--amend")
    cli("scan", repo.path)
    case = cli("lookup", old, "--json").json
    assert case["commit"] == new and "same patch" in case["found_by"]
    assert "turfwatch scan" in cli("lookup", repo.commit("Unread", {"b.py": "b line\n"})).err


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["nosuch"], "There is no revision 'nosuch' in shop."),
        (["--", "--all"], "There is no revision '--all'"),
        (["0123abcd"], "There is no revision"),
        (["README.md:99"], "no line 99"),
        (["README.md:0"], "counted from 1"),
        (["../home/config.toml:1"], "no line 1"),
        (["HEAD", "--repo", "shoq"], "did you mean 'shop'"),
        (["HEAD", "--repo", "/"], "is not a git repository"),
        ([""], "Name a commit"),
    ],
)
def test_bad_input_gets_one_sentence(scenario, cli, args, said):
    result = cli("lookup", *args)
    assert (result.status, result.out) == (2, "")
    assert said in result.err and result.err.count("\n") == 1


def test_an_ambiguous_prefix_or_name_says_so(scenario, cli, tmp_path):
    commits = [{"kind": "commit", "repo": "shop", "commit": "abcd" + digit * 36} for digit in "12"]
    scenario.ingest(*commits)
    assert "ambiguous" in cli("lookup", "abcd").err
    Repo(tmp_path / "other").commit("Other")
    cli("scan", tmp_path / "other")
    assert "choose one with --repo" in cli("lookup", "main").err


def test_commits_are_listed_filtered_and_counted(quarrel, cli):
    lost, won = quarrel

    def listed(*args):
        return [row["commit"] for row in cli("commits", "--json", *args).json]

    assert listed("--limit", "2") == listed("--path", "billing/tax.py") == [won, lost]
    assert listed("--agent", "s-ada") == listed("--client", "Claude") == [lost]
    assert listed("--repo", "other") == []
    counts = {
        (row["client"], row["confidence"]): row["commits"] for row in cli("commits", "--count", "--json").json
    }
    assert counts == {("claude", "witnessed"): 1, ("codex", "witnessed"): 1, (None, "unknown"): 1}
    assert "Rewrite tax" in cli("commits").out


def test_a_diff_can_be_narrowed_and_shows_no_secret(scenario):
    secret = "ghp_" + "a1B2" * 9
    scenario.commit("ada", "Keys", {"a.py": f"token = '{secret}'\n", "b.py": "other line\n"})
    text = scenario.get("commits/diff", rev="HEAD", path=["a.py"])["text"]
    assert "+token" in text and secret not in text and "b.py" not in text
