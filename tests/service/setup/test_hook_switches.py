"""`doctor` does not call a client's hooks ok while some setting keeps them from running."""

import json
import os
import plistlib
from pathlib import Path

import pytest

from support.connecting import make_repo, put

ONLY_MANAGED = '{"allowManagedHooksOnly": true}'
CLAUDE = "/etc/claude-code/managed-settings"


@pytest.fixture
def repo(cli, tmp_path):
    repo = make_repo(tmp_path / "shop")
    clients = ("--client", "claude", "--client", "codex", "--client", "gemini")
    assert cli("init", repo, "--yes", "--no-telemetry", *clients).status == 0
    return repo


def broken(cli):
    return [f"{one['text']} {one['fix']}" for one in cli("doctor", "--json").json if one["state"] == "broken"]


@pytest.mark.parametrize(
    ("settings", "switch"),
    [
        ({f"{CLAUDE}.json": ONLY_MANAGED}, "administrator to change allowManagedHooksOnly"),
        ({f"{CLAUDE}.json": '{"disableAllHooks": true}'}, "disableAllHooks"),
        ({f"{CLAUDE}.d/10.json": '{"strictPluginOnlyCustomization": ["mcp", "hooks"]}'}, "strictPluginOnly"),
        ({"~/.claude/remote-settings.json": ONLY_MANAGED}, "allowManagedHooksOnly"),
        (
            {
                "/Library/Managed Preferences/com.anthropic.claudecode.plist": plistlib.dumps(
                    json.loads(ONLY_MANAGED)
                ).decode()
            },
            "allowManagedHooksOnly",
        ),
        ({f"{CLAUDE}.json": "{"}, "managed-settings.json"),
        ({"/etc/codex/requirements.toml": "allow_managed_hooks_only = true"}, "allow_managed_hooks_only"),
        ({"~/.codex/config.toml": "[features]\nhooks = false"}, "features.hooks"),
        ({"/etc/gemini-cli/settings.json": '{"hooksConfig": {"enabled": false}}'}, "hooksConfig.enabled"),
        ({".gemini/settings.json": '{"hooksConfig": {"disabled": [OURS]}}'}, "hooksConfig.disabled"),
        ({".gemini/settings.json": '{"hooksConfig": {"disabled": ["lint"]}}'}, None),
        ({f"{CLAUDE}.json": '{"strictPluginOnlyCustomization": ["mcp"]}'}, None),
        ({f"{CLAUDE}.json": ONLY_MANAGED, f"{CLAUDE}.d/10.json": '{"allowManagedHooksOnly": false}'}, None),
        ({".claude/settings.json": ONLY_MANAGED}, None),
        (
            {
                ".claude/settings.json": '{"disableAllHooks": true}',
                ".claude/settings.local.json": '{"disableAllHooks": false}',
            },
            None,
        ),
    ],
)
def test_doctor_names_the_setting_that_turns_hooks_off(cli, repo, settings, switch):
    gemini = json.loads((Path.home() / ".gemini/settings.json").read_text())
    ours = json.dumps(gemini["hooks"]["BeforeTool"][0]["hooks"][0]["command"])
    for name, text in settings.items():
        path = (
            os.environ["TURFWATCH_SYSTEM_ROOT"] + name if name.startswith("/") else os.path.expanduser(name)
        )
        put(repo / path, text.replace("OURS", ours))
    faults = broken(cli)
    assert len(faults) == bool(switch) and all(switch in fault for fault in faults)


def test_init_installs_the_hook_that_reports_claudes_refusals(cli, repo):
    file = Path.home() / ".claude/settings.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["PermissionDenied"]
    file.write_text(json.dumps(settings))
    assert ["no hook for PermissionDenied" in fault for fault in broken(cli)] == [True]
    cli("init", repo, "--yes")
    assert broken(cli) == []
