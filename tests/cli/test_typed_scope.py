"""What the operator types does what it says, or is refused with the cause."""

import pytest

from support.alerts import alerts

FILES = ["src/billing/tax.py", "src/cart.py", "docs/release notes/a.md", "app/[id]/page.tsx", "README.md"]
TAX = FILES[0]


@pytest.fixture
def shop(scenario):
    scenario.commit(None, "Lay out the shop", dict.fromkeys(FILES, "text\n"))
    scenario.start("ada")
    scenario.start("bo", session="0a1b2c3d-0000-4000-8000-000000000000", branch="fees")
    return scenario


TYPED = [
    (".", "$ROOT/shop/src/billing", [TAX]),
    (".", "$ROOT/shop/src/billing/**", [TAX]),
    (".", "$ROOT/shop-bo/src/billing/*.py", [TAX]),
    (".", "$ROOT/shop", FILES),
    (".", "$ROOT/shop/README.md", ["README.md"]),
    (".", "/src/billing/**", [TAX]),
    ("src", "billing/**", [TAX]),
    ("src", "src/billing/**", [TAX]),
    ("src", ".", FILES[:2]),
    ("src", "./cart.py", ["src/cart.py"]),
    ("src/billing", "../../README.md", ["README.md"]),
    (".", "docs/release notes/**", [FILES[2]]),
    (".", "docs/release notes, src/cart.py", FILES[1:3]),
    (".", "src/billing/** README.md", [TAX, "README.md"]),
    (".", "app/[id]/**", [FILES[3]]),
]


@pytest.mark.parametrize(("folder", "typed", "meant"), TYPED)
def test_a_path_covers_what_it_names(shop, cli, monkeypatch, folder, typed, meant):
    typed = typed.replace("$ROOT", str(shop.root))
    monkeypatch.chdir(shop.repo / folder)
    assert cli("authority", "grant", "--to", "bo", "--action", "edit", "--path", typed).status == 0
    assert cli("territory", "claim", typed, "--agent", "ada").status == 0
    assert cli("freeze", typed).status == 0
    shop.wait("1s")
    granted = [
        p
        for p in FILES
        if shop.get("authority/check", agent="bo", action="edit", path=p)["verdict"] == "backed"
    ]
    held = [path for path in FILES if shop.get("territory", path=path, basis="declared")]
    with shop.together():
        for path in FILES:
            shop.event("edit", "ada", path=path)
    frozen = [path for alert in alerts(shop, "freeze_violation") for path in alert["paths"]]
    assert (granted, held, sorted(frozen)) == (meant, meant, sorted(meant))
    assert (cli("unfreeze", typed).status, cli("territory", "release", typed).status) == (0, 0)
    assert (shop.get("freezes"), shop.get("territory", basis="declared")) == ([], [])


def test_a_question_takes_paths_in_the_same_way(shop, cli, monkeypatch):
    shop.claim("ada", "src/billing/**")
    shop.event("edit", "bo", path=TAX)
    shop.grant("bo", "edit", paths=["src/billing/**"])
    monkeypatch.chdir(shop.repo / "src")
    for typed in ("billing/tax.py", shop.repo / TAX, shop.folder("bo") / TAX):
        assert cli("authority", "check", "--agent", "bo", "--action", "edit", "--path", typed).status == 0
        assert cli("territory", "list", "--path", typed, "--json").json[0]["holder"] == "ada"
        assert len(cli("disputes", "--path", typed, "--json").json) == 1


def test_a_check_is_about_the_repository_that_it_is_run_in(shop, cli, monkeypatch):
    shop.grant("bo", "push", repo="other")
    monkeypatch.chdir(shop.repo)
    assert cli("authority", "check", "--agent", "bo", "--action", "push").status == 1


def test_a_path_on_another_machine_is_known_by_its_sessions(shop):
    shop.event("session", "cy", action="start", worktree="/Users/cy/shop")
    made = shop.post("freeze", paths="/Users/cy/shop/src/**")
    assert (made["repo"], made["paths"]) == ("shop", ["src/**"])


def test_leave_to_change_a_guard_may_name_a_file_outside(shop):
    settings = "/home/bo/.claude/settings.json"
    shop.operator("authority/grant", to="bo", actions="guard_tamper", paths=settings)
    assert (
        shop.get("authority/check", agent="bo", action="guard_tamper", path=settings)["verdict"] == "backed"
    )


GRANT = ("authority", "grant", "--action", "edit", "--to")
REFUSED = [
    (("freeze", "/home/bo/other/src"), "in no watched repository"),
    (("freeze", "!src/**"), "take in nothing"),
    (("freeze", "src/{cart,tax}.py"), "braces"),
    (("freeze", "--repo", "shopp"), "did you mean 'shop'"),
    (("freeze", "$ROOT/shop/src", "--repo", "other"), "is in the repository shop"),
    ((*GRANT, "bo", "--repo", "$ROOT/bus"), "is watched or on record"),
    ((*GRANT, "ada, bo"), "one agent at a time"),
    ((*GRANT, "ada bo"), "one agent at a time"),
    ((*GRANT, "ci-*"), "one agent at a time"),
    ((*GRANT, "Ada"), "did you mean 'ada'"),
    (("authority", "revoke", "--agent", "adda"), "did you mean 'ada'"),
    (("territory", "claim", "src/**", "--agent", "ada,bo"), "one agent at a time"),
    (("territory", "claim", "src/**", "--agent", "ada", "--repo", "shopp"), "did you mean 'shop'"),
    (("territory", "handoff", "--agent", "ada", "--to", "bo, cy"), "one agent at a time"),
    (
        ("alerts", "mute", "hook_bypass", "--for", "1h", "--agent", "ada, bo", "--reason", "x"),
        "one agent at a time",
    ),
    (("unfreeze", "docs/**", "src/**"), "what is frozen is docs/**"),
]


def test_what_would_cover_nothing_is_refused_and_not_recorded(shop, cli):
    shop.event("message", "cy", text="Hello", repo="other")
    shop.operator("freeze", paths=["docs/**"])
    size = shop.service.ledger.size
    for words, cause in REFUSED:
        result = cli(*(word.replace("$ROOT", str(shop.root)) for word in words))
        assert (result.status, cause in result.err, shop.service.ledger.size) == (2, True, size), result.err


def test_an_agent_that_has_not_started_can_be_named_and_that_is_said(shop, cli):
    assert "No agent 'adda' has been seen yet (did you mean 'ada'?)" in cli(*GRANT, "adda").out
    assert "seen yet" not in cli(*GRANT, "ada").out


def test_a_grant_to_the_start_of_a_session_id_holds_and_is_revoked_with_its_agents(shop, cli):
    assert "bo may edit" in cli(*GRANT, "0a1b2c3d").out
    shop.wait("1s")
    assert cli("authority", "check", "--agent", "bo", "--action", "edit").status == 0
    cli("authority", "revoke", "--agent", "bo")
    assert (
        cli("authority", "check", "--agent", "bo", "--action", "edit", "--json").json["verdict"] == "revoked"
    )


def test_unfreeze_says_what_is_still_frozen(shop, cli):
    shop.operator("freeze", paths=["src/cart.py"])
    shop.operator("freeze", paths=["src/**"])
    assert "Still frozen: src/** in every repository." in cli("unfreeze", "src/cart.py").out
