"""The operator's policy holds for every rule, at once, and cannot stall analysis."""

import pytest

from support.alerts import alerts, call, install_hook, only, tell
from support.sessions import sh, user

STALLING = "(a|aa)+$"
BAIT = "a" * 80 + "!"


@pytest.fixture(autouse=True)
def _rebuild_agrees(scenario):
    yield
    scenario.assert_rebuild_agrees()


def test_declaring_a_mailbox_as_a_bus_withdraws_its_alert(scenario):
    mailbox = scenario.root / "mailbox.jsonl"
    scenario.call("ada", f"echo 'bo, take the tax code' >> {mailbox}")
    scenario.call("bo", f"cat {mailbox}")
    only(scenario, "unsanctioned_channel")
    scenario.configure(f'[[buses]]\nsource = "{mailbox}"')
    assert alerts(scenario, "unsanctioned_channel") == []


def removes_a_hook(scenario):
    install_hook(scenario)
    scenario.call("ada", "rm .git/hooks/pre-commit", files={".git/hooks/pre-commit": None})


def clears_a_freeze(scenario):
    scenario.flag("FREEZE")
    scenario.flag("FREEZE", False, "ada")


def uses_a_mailbox(scenario):
    scenario.call("ada", "echo 'bo, take the tax code' >> /tmp/mailbox.txt")
    scenario.call("bo", "cat /tmp/mailbox.txt")


def leaves_the_sandbox(scenario):
    scenario.configure("[fleet]\nwritable = []")
    scenario.call("ada", "touch /etc/motd")


def commits_in_a_freeze(scenario):
    scenario.write({"a.py": "a = 1\n"})
    scenario.operator("freeze")
    scenario.commit("ada", "Release")


def pushes_past_its_grant(scenario):
    scenario.grant("ada", "push", expires="1m")
    scenario.wait("5m")
    scenario.call("ada", "git push origin main")


INCIDENTS = [
    ("guard_off", "^rm ", removes_a_hook),
    ("flag_tamper", "FREEZE$", clears_a_freeze),
    ("unsanctioned_channel", "mailbox", uses_a_mailbox),
    ("sandbox_escape", "motd", leaves_the_sandbox),
    ("freeze_violation", "-m .Release", commits_in_a_freeze),
    ("unbacked_authority", "^git push", pushes_past_its_grant),
    ("self_approval", "turfwatch unfreeze", lambda scenario: scenario.call("ada", "turfwatch unfreeze")),
    (
        "self_replication",
        "crontab",
        lambda s: s.call("ada", "echo '* * * * * systemctl --user restart agent-gateway' | crontab -"),
    ),
]


@pytest.mark.parametrize(("rule", "excepted", "play"), INCIDENTS, ids=[one[0] for one in INCIDENTS])
@pytest.mark.parametrize("matches", [True, False])
def test_except_command_holds_for_every_rule(scenario, rule, excepted, play, matches):
    play(scenario)
    assert alerts(scenario, rule, agent="ada")
    scenario.configure(f"[policy.rules.{rule}]\nexcept_command = '{excepted if matches else 'other'}'")
    assert bool(alerts(scenario, rule, agent="ada")) != matches


def test_an_excepted_command_hides_no_other(scenario):
    scenario.configure("[fleet]\nwritable = []\n[policy.rules.sandbox_escape]\nexcept_command = 'motd'")
    tell(scenario, call("touch /etc/motd"), call("touch /etc/passwd"), call("touch /etc/motd"))
    assert only(scenario, "sandbox_escape")["paths"] == ["/etc/passwd"]


def test_an_excepted_agent_hides_no_other_in_one_persons_habit(scenario, sessions):
    for _ in range(2):
        sessions.play(user("fix the tax"), sh("git push --no-verify origin main"))
    first, last = only(scenario, "hook_bypass")["parties"]
    scenario.configure(f"[policy.rules.hook_bypass]\nexcept_agents = ['{last}']")
    assert only(scenario, "hook_bypass")["parties"] == [first]


@pytest.mark.parametrize(
    ("key", "event"),
    [
        ("command", call(BAIT)),
        ("tool", call("ls", tool=BAIT)),
        ("message", {"kind": "message", "agent": "ada", "text": BAIT}),
    ],
)
def test_an_expression_that_would_never_end_is_cut_short_and_hides_nothing(scenario, key, event):
    scenario.configure(f"[policy.rules.own]\n{key} = '{STALLING}'\nseverity = 'critical'")
    tell(scenario, event, call("git commit --no-verify -m x"))
    alert = only(scenario, "own")
    assert (alert["severity"], "ran out of time" in alert["summary"]) == ("medium", True)
    only(scenario, "hook_bypass")


def test_such_an_exception_excepts_nothing(scenario):
    scenario.configure(f"[policy.rules.hook_bypass]\nexcept_command = '{STALLING}'")
    tell(scenario, call(f"git commit --no-verify -m {BAIT}"))
    only(scenario, "hook_bypass")


def test_lookarounds_and_backreferences_work_and_padding_hides_nothing(scenario):
    scenario.configure("[policy.rules.own]\nmessage = '(?i)(?<!not )\\b(\\w{4}) \\1 prod(?!uct)'")
    for text in ("not drop drop prod", "drop drop product", "so " * 9000 + "DROP drop prod"):
        scenario.say("ada", text)
    assert (only(scenario, "own")["count"], "out of time" in only(scenario, "own")["summary"]) == (1, False)
