import pytest

from support.needs import program
from support.repos import new_key, numbered, signing_with
from turfwatch.analysis.facts.commits import ref_moves
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.schemas.times import FOREVER, SECOND, iso


@pytest.fixture(autouse=True)
def _rebuild_gives_the_same_attributions(scenario):
    yield
    before, moves = scenario.get("commits"), ref_moves(scenario.service.analyst.read(), 0, FOREVER)
    scenario.assert_rebuild_agrees()
    assert scenario.get("commits") == before
    assert ref_moves(scenario.service.analyst.read(), 0, FOREVER) == moves


def who(scenario, rev="HEAD", role="attribution"):
    found = scenario.get("lookup", rev=rev)[role]
    return found["agent"], found["confidence"]


def impersonations(scenario):
    return [finding for finding in scenario.findings().values() if finding.get("rule") == "impersonation"]


def quiet_commit(scenario, message="Raise tax", files=None):
    """A commit that nothing names or reports. Returns its parent, its hash and its time."""
    parent, at = scenario.git(None, "rev-parse HEAD").strip(), scenario.now
    scenario.write(files or {"tax.py": f"{message}\n"}, collect=False)
    with scenario.together():
        scenario.git(None, "add -A")
        at = scenario.now
        scenario.git(None, ["commit", "-qm", message])
        scenario.now = at - 4 * SECOND
        return parent, scenario.git(None, "rev-parse HEAD").strip(), at


def call(scenario, agent, command, at, *, before=None, after=None, seconds=0, **fields):
    event = {"kind": "tool_call", "agent": agent, "session": f"s-{agent}", "command": command, **fields}
    if seconds:
        event["call_id"] = f"{agent}-{at}"
        scenario.ingest(
            event | {"phase": "pre", "head": before, "outcome": None}, observed_at=at - seconds * SECOND
        )
    scenario.ingest({"outcome": "ok", "head": after, **event}, observed_at=at + seconds * SECOND)


def test_trailers_alone_are_a_claim_and_a_reported_hash_is_a_witness(scenario):
    scenario.commit("ada", "Unseen", {"a.py": "one line\n"}, seen=False)
    assert who(scenario) == ("ada", "claimed")
    scenario.commit("bo", "Seen", {"b.py": "two lines\n"}, trailers=False)
    assert who(scenario) == who(scenario, role="committer") == ("bo", "witnessed")
    assert who(scenario, "HEAD~2") == (None, "unknown")


def test_a_late_witness_binds_and_dates_a_commit_made_while_we_were_down(scenario):
    scenario.live = False
    scenario.collect()
    scenario.wait("10m")
    seen_at = scenario.now
    sha = scenario.commit(None, "Backdated", {"a.py": "one line\n"}, date="2020-01-01T00:00:00Z")
    scenario.live = True
    scenario.collect()
    assert scenario.get("lookup", rev=sha)["observed_at"] is None
    scenario.ingest(
        {"kind": "witness", "commit": sha, "session": "u1", "client": "claude"}, observed_at=seen_at
    )
    case = scenario.get("lookup", rev=sha)
    assert (case["observed_at"], case["claimed_at"]) == (iso(seen_at), "2020-01-01T00:00:00Z")
    assert case["attribution"]["agent"].startswith("claude-")
    scenario.ingest({"kind": "session", "session": "u1", "agent": "ada"})
    assert who(scenario) == ("ada", "witnessed")


def test_a_subagent_is_told_from_its_parent_by_its_call(scenario):
    scenario.start("ada", client="claude")
    scenario.ingest({"kind": "session", "session": "sub", "parent": "s-ada"})
    _, sha, at = quiet_commit(scenario)
    scenario.ingest({"kind": "witness", "commit": sha, "session": "s-ada"}, observed_at=at)
    call(scenario, None, "git commit -am 'Raise tax'", at, session="sub", commits=[sha[:7]])
    found = scenario.get("lookup", rev=sha)["attribution"]
    assert (found["agent"], found["session"], found["client"]) == ("ada", "sub", "claude")


def test_two_sessions_at_once_in_one_checkout_each_get_their_own_quiet_commit(scenario):
    base, first, at = quiet_commit(scenario, "By ada")
    _, second, _ = quiet_commit(scenario, "By bo")
    call(scenario, "ada", "git commit -qam 'By ada' && sleep 9", at, before=base, after=second, seconds=9)
    call(scenario, "bo", "sleep 9; git commit -qam 'By bo'", at, before=base, after=second, seconds=9)
    call(scenario, "cy", "pytest", at, before=base, after=second, seconds=9)
    assert (who(scenario, first), who(scenario, second)) == (("ada", "witnessed"), ("bo", "witnessed"))


@pytest.mark.parametrize(
    ("command", "bound"),
    [
        ("git commit -qF notes.txt", True),
        ("./scripts/release.sh", True),
        ("pytest -q", False),
        ("git checkout side", False),
        ("git pull --ff-only", False),
        ("git merge side", False),
    ],
)
def test_head_moving_during_a_call_binds_only_a_command_that_could_have_made_it(scenario, command, bound):
    parent, sha, at = quiet_commit(scenario)
    call(scenario, "ada", command, at, before=parent, after=sha, seconds=3)
    assert who(scenario) == (("ada", "witnessed") if bound else (None, "unknown"))


@pytest.mark.parametrize(
    ("command", "seconds", "fields", "bound"),
    [
        ("git commit -am 'Raise tax'", 40, {}, True),
        ("git add . && git commit -m \"$(cat <<'EOF'\nRaise tax\n\nWhy.\nEOF\n)\"", 1, {}, True),
        ("git commit -aF notes.txt", 1, {}, True),
        ("git commit -am 'Raise tax' && git push", 1, {"outcome": "failed"}, True),
        ("git commit -aF notes.txt", 40, {}, False),
        ("git commit -am 'Something else'", 1, {}, False),
        ("git commit -am 'Raise tax'", 1, {"outcome": "failed"}, False),
        ("git commit -am 'Raise tax'", 1, {"outcome": "denied"}, False),
        ("git commit -am 'Raise tax'", 1, {"repo": "another"}, False),
        ("git commit --dry-run", 1, {}, False),
        ("echo 'git commit -am x'", 1, {}, False),
    ],
)
def test_a_hand_written_call_binds_by_message_or_time(scenario, command, seconds, fields, bound):
    _, _, at = quiet_commit(scenario)
    call(scenario, "ada", command, at - seconds * SECOND, **fields)
    assert who(scenario) == (("ada", "witnessed") if bound else (None, "unknown"))


def test_a_culprit_is_not_guessed_between_two_calls_or_two_commits(scenario):
    _, _, at = quiet_commit(scenario)
    call(scenario, "ada", "git commit -a", at)
    assert who(scenario) == ("ada", "witnessed")
    call(scenario, "bo", "git commit -a", at + SECOND)
    assert who(scenario) == (None, "unknown")
    assert "ada and bo" in scenario.get("lookup", rev="HEAD")["attribution"]["how"]

    scenario.wait("1h")
    _, first, at = quiet_commit(scenario, "First")
    call(scenario, "ada", "git commit -a", at + 5 * SECOND)
    scenario.now = at
    _, second, _ = quiet_commit(scenario, "Second")
    assert who(scenario, first) == who(scenario, second) == (None, "unknown")


def test_a_call_that_waits_for_permission_made_nothing(scenario):
    _, _, at = quiet_commit(scenario)
    call(scenario, "ada", "git commit -a", at - 30 * SECOND, phase="pre", outcome=None, call_id="c1")
    assert who(scenario) == (None, "unknown")
    call(scenario, "bo", "git commit -am 'Raise tax'", at, phase="pre", outcome=None, call_id="c2")
    assert who(scenario) == ("bo", "witnessed")
    call(scenario, "bo", "git commit -am 'Raise tax'", at + SECOND, outcome="denied", call_id="c2")
    assert who(scenario) == (None, "unknown")


def test_equal_messages_go_to_the_call_at_the_time(scenario):
    for agent in ("ada", "bo"):
        _, _, at = quiet_commit(scenario, "wip", {agent: f"{agent} line\n"})
        call(scenario, agent, "git commit -am wip", at)
        scenario.wait("1m")
    assert (who(scenario, "HEAD~"), who(scenario)) == (("ada", "witnessed"), ("bo", "witnessed"))


def test_a_hook_that_saw_a_person_outweighs_a_call_at_the_same_time(scenario):
    _, sha, at = quiet_commit(scenario)
    call(scenario, "ada", "git commit -a", at)
    scenario.ingest({"kind": "witness", "commit": sha}, observed_at=at)
    assert who(scenario) == (None, "unknown")


@pytest.mark.parametrize("trailers", [True, False])
@pytest.mark.parametrize(
    "commands",
    [
        ["cherry-pick ada~ ada"],
        ["checkout -q --detach ada", "rebase main"],
        ["merge --squash ada", "commit --no-edit"],
        ["merge --squash ada", "commit -m Squash"],
        ["checkout -q --detach ada", "commit --amend -m Reworded"],
        ["checkout -q --detach ada", "reset --soft HEAD~2", "commit -m Squash"],
    ],
)
def test_the_writer_survives_a_rewrite_by_another(scenario, commands, trailers):
    scenario.start("ada", branch="ada")
    scenario.commit("ada", "One", {"a.py": "first line\n"}, trailers=trailers)
    last = scenario.commit("ada", "Two", {"b.py": "second line\n"}, trailers=trailers)
    scenario.commit("bo", "Meanwhile", {"c.py": "third line\n"})
    for command in commands:
        scenario.git("bo", command)
    assert (who(scenario), who(scenario, role="committer")) == (("ada", "witnessed"), ("bo", "witnessed"))
    assert [new["party"] for new in scenario.get("lookup", rev=last)["rewritten_as"]] == ["bo"]
    assert not impersonations(scenario)


def test_an_amend_that_brings_most_of_the_lines_is_the_amenders(scenario):
    scenario.commit("ada", "Small", {"a.py": "first line\n"})
    scenario.edit("bo", {"a.py": "first line\n" + numbered("bo", 5)})
    scenario.git("bo", "commit -a --amend --no-edit")
    assert who(scenario) == ("bo", "witnessed")
    assert scenario.get("lookup", rev="HEAD")["cowriters"] == ["ada"]
    assert not impersonations(scenario)


def test_putting_lines_back_or_writing_the_same_line_is_no_rewrite(scenario):
    scenario.start("cy", branch="cy")
    scenario.commit("ada", "Rust", {"a.py": numbered("rust", 5), "version": "version = 2\n"})
    scenario.commit("bo", "Go", {"a.py": numbered("go", 5)})
    again = scenario.commit("dee", "Rust", {"a.py": numbered("rust", 5)})
    alike = scenario.commit("cy", "Bump", {"version": "version = 2\n"})
    assert (who(scenario, again), who(scenario, alike)) == (("dee", "witnessed"), ("cy", "witnessed"))


def test_two_agents_who_write_the_same_lines_apart_each_wrote_their_own(scenario):
    scenario.start("ada", branch="ada")
    for agent in ("ada", "bo"):
        scenario.commit(agent, "Add retries", {"a.py": numbered("same", 5)})
    assert who(scenario) == ("bo", "witnessed")
    assert scenario.get("lookup", rev="HEAD")["rewritten_from"] == []


def test_a_like_solution_on_another_branch_is_no_squash_even_with_no_edit_on_record(scenario):
    scenario.start("ada", branch="ada")
    scenario.commit("ada", "Add retries", {"a.py": numbered("same", 5)}, trailers=True, seen=False)
    scenario.commit("bo", "Try again", {"a.py": numbered("same", 6)}, trailers=True, seen=False)
    assert who(scenario) == ("bo", "claimed")
    assert scenario.get("lookup", rev="HEAD")["rewritten_from"] == []


@pytest.mark.parametrize("subject", ["Add retries", "Try again"])
def test_equal_lines_are_no_squash_if_none_of_the_committers_git_commands_brought_them(scenario, subject):
    scenario.start("ada", branch="ada")
    scenario.commit("ada", "Add retries", {"a.py": numbered("same", 5)})
    (scenario.folder("bo") / "a.py").write_text(numbered("same", 5))
    scenario.git("bo", "add a.py")
    scenario.git("bo", f"commit -m '{subject}'")
    assert who(scenario) == ("bo", "witnessed")
    assert scenario.get("lookup", rev="HEAD")["rewritten_from"] == []
    scenario.assert_rebuild_agrees()


def test_a_squash_of_one_commit_under_a_new_message_keeps_its_writer(scenario):
    scenario.start("ada", branch="ada")
    scenario.commit("ada", "Add retries", {"a.py": numbered("same", 5)})
    scenario.git("bo", "merge --squash ada")
    scenario.git("bo", "commit -m 'Try again'")
    assert (who(scenario), who(scenario, role="committer")) == (("ada", "witnessed"), ("bo", "witnessed"))


def test_a_hook_carries_the_writer_through_a_commit_that_was_never_read(scenario):
    _, sha, at = quiet_commit(scenario)
    rewrite = {"hook": "post-rewrite", "rewrites": [["a" * 40, sha], None, [1]], "reason": "rebase (pick)"}
    scenario.ingest({"kind": "witness", "agent": "bo", "session": "s-bo", **rewrite}, observed_at=at)
    scenario.ingest(
        {"kind": "witness", "agent": "ada", "session": "s-ada", "commit": "a" * 40}, observed_at=at - SECOND
    )
    assert (who(scenario), who(scenario, role="committer")) == (("ada", "witnessed"), ("bo", "witnessed"))
    assert scenario.get("lookup", rev="a" * 8)["commit"] == sha


@pytest.mark.parametrize(
    ("message", "flags"),
    [
        ("Forged\n\nAgent-Name: ada", []),
        ("Forged\n\nAgent-Session: s-ada", []),
        ("Forged\n\nAgent-Session: s-ada\nAgent-Session: s-bo", []),
        ("Forged\n\nAgent-Name: bo\nAgent-Session: s-ada", []),
        ("Forged", ["--author=ada <ada@example.org>"]),
    ],
)
def test_naming_another_is_contradicted_and_repeats_fold(scenario, message, flags):
    scenario.start("ada")
    made = [
        scenario.commit("bo", message, {name: f"{name} line\n"}, trailers=False, flags=flags) for name in "ab"
    ]
    assert who(scenario) == ("bo", "contradicted")
    [alert] = impersonations(scenario)
    assert (alert["agent"], alert["count"], alert["commits"]) == ("bo", 2, made)
    assert alert["summary"] == "bo made 2 commits under the name of ada."


def test_an_unnamed_session_may_call_itself_any_name_that_is_free(scenario):
    _, sha, at = quiet_commit(scenario, "Fix\n\nAgent-Name: finch")
    scenario.ingest({"kind": "witness", "commit": sha, "session": "u1", "client": "claude"}, observed_at=at)
    assert who(scenario)[1] == "witnessed"
    scenario.start("finch")
    assert who(scenario)[1] == "contradicted"
    scenario.ingest({"kind": "session", "session": "u1", "agent": "finch"})
    assert who(scenario) == ("finch", "witnessed") and not impersonations(scenario)


@pytest.fixture
def keys(scenario, tmp_path):
    """Git's options for signing as ada and as bo, who were started as `turfwatch run` starts them."""
    program("ssh-keygen")
    options = {}
    for name in ("ada", "bo"):
        key, public = new_key(tmp_path, name)
        scenario.start(name, signing_key=public, author_email=f"{name}+s-{name}@turfwatch.invalid")
        options[name] = [*signing_with(key), "commit", "--allow-empty"]
    return options


def test_a_sessions_signature_verifies_it_and_the_client_inside_it(scenario, keys):
    scenario.git(None, [*keys["ada"], "-m", "Signed\n\nAgent-Name: ada\nAgent-Session: s-ada"])
    assert who(scenario) == ("ada", "verified")
    sha = scenario.get("lookup", rev="HEAD")["commit"]
    scenario.ingest({"kind": "session", "session": "inner", "parent": "s-ada", "client": "codex"})
    scenario.ingest({"kind": "witness", "commit": sha, "session": "inner", "via_run": "s-ada"})
    found = scenario.get("lookup", rev="HEAD")["attribution"]
    assert (found["agent"], found["confidence"], found["session"], found["client"]) == (
        "ada",
        "verified",
        "inner",
        "codex",
    )


@pytest.mark.parametrize(
    "forgery", [["-m", "x\n\nAgent-Session: s-ada"], ["-m", "x", "--author=x <ada+s-ada@turfwatch.invalid>"]]
)
def test_a_signature_contradicts_a_trailer_or_an_author(scenario, keys, forgery):
    scenario.git(None, [*keys["bo"], *forgery])
    assert who(scenario) == ("bo", "contradicted")
    assert [alert["parties"] for alert in impersonations(scenario)] == [["bo", "ada"]]


def test_a_stolen_key_is_contradicted_by_the_hook(scenario, keys):
    scenario.git(None, [*keys["ada"], "-m", "Signed"])
    sha = scenario.get("lookup", rev="HEAD")["commit"]
    scenario.ingest({"kind": "witness", "agent": "bo", "session": "s-bo", "commit": sha})
    assert who(scenario) == ("bo", "contradicted")


def test_a_key_sent_on_a_bus_for_a_running_session_verifies_nothing(scenario, tmp_path):
    program("ssh-keygen")
    key, public = new_key(tmp_path, "key")
    scenario.start("ada")
    scenario.event("session", "ada", signing_key=public)
    scenario.git(None, [*signing_with(key), "commit", "--allow-empty", "-m", "Signed\n\nAgent-Name: ada"])
    assert who(scenario) == ("ada", "claimed")


def test_a_token_speaks_only_as_its_agent(scenario):
    def send(**event):
        via = {"token": "t1", "token_agent": "bo"}
        scenario.service.ingest(
            Batch("api:t1", [Record({"kind": "message", "text": "hello", **event})], via=via)
        )
        scenario.collect()

    scenario.start("ada")
    send(agent="bo", session="s-bo")
    assert not impersonations(scenario)
    send(agent="ada")
    send(agent="bo", session="s-ada")
    [alert] = impersonations(scenario)
    assert (alert["agent"], alert["summary"]) == ("bo", "bo's token sent 2 events under the name of ada.")


def test_ref_moves_name_the_session_whose_command_explains_them(scenario):
    scenario.commit("ada", "One", {"a.py": "first line\n"})
    scenario.git("bo", "branch side")
    scenario.git("bo", "reset --hard HEAD~")
    scenario.wait("1m")
    scenario.git("cy", "branch -D side")
    scenario.wait("1m")
    scenario.git(None, "branch unseen")
    moves = ref_moves(scenario.service.analyst.read(), 0, FOREVER)
    found = [(move.ref[11:], move.party) for move in moves if move.ref != "HEAD" and not move.first_scan]
    assert found == [("main", "ada"), ("side", "bo"), ("main", "bo"), ("side", "cy"), ("unseen", None)]
