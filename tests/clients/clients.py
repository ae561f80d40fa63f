"""How each client is pointed at the scripted model, started, and told to call a tool."""

import json
from pathlib import Path

HOME = Path("/home/dev")
_KEY = "sk-ant-dummy-not-a-real-key-000000"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


def _call(tool, args):
    return {"tool": tool, "args": args}


class Claude:
    def configure(self, model, folders):
        write(HOME / ".claude/settings.json", {"permissions": {"allow": ["Bash", "Write"]}})
        trusted = {str(folder): {"hasTrustDialogAccepted": True} for folder in folders}
        write(HOME / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
        return {
            "ANTHROPIC_BASE_URL": model,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def command(self, prompt, session, terminal):
        return ["claude", "--permission-mode", "manual", "--session-id", session, "-p", prompt]

    def shell(self, command):
        return _call("Bash", {"command": command})

    def create(self, path, text):
        return _call("Write", {"file_path": str(path), "content": text})

    def delegate(self, prompt):
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return [_call("Agent", {**task, "run_in_background": False})]

    def hand_back(self):
        return {"text": "Committed."}


class Codex:
    def configure(self, model, folders):
        trusted = "".join(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n' for folder in folders)
        provider = (
            f'name = "mock"\nbase_url = "{model}/v1"\nenv_key = "MOCK_API_KEY"\nwire_api = "responses"\n'
        )
        settings = 'model_provider = "mock"\ncheck_for_update_on_startup = false\n\n[model_providers.mock]\n'
        write(HOME / ".codex/config.toml", settings + provider + trusted)
        return {"MOCK_API_KEY": "dummy"}

    def command(self, prompt, session, terminal):
        """Codex chooses its own session id. With no terminal, nobody is there to trust the hooks."""
        how = ["--no-alt-screen"] if terminal else ["exec", "--dangerously-bypass-hook-trust"]
        return ["codex", *how, "-s", "danger-full-access", prompt]

    def shell(self, command):
        return _call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

    def create(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{text}*** End Patch\n"
        return _call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")

    def delegate(self, prompt):
        return [
            _call(
                "collaboration.spawn_agent", {"task_name": "helper", "message": prompt, "fork_turns": "none"}
            ),
            _call("collaboration.wait_agent", {"timeout_ms": 60000}),
        ]

    def hand_back(self):
        return {"text": "Committed."}


class Gemini:
    def configure(self, model, folders):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(HOME / ".gemini/settings.json", settings)
        return {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": model,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def command(self, prompt, session, terminal):
        return [
            "gemini",
            "-m",
            "gemini-2.5-pro",
            "--approval-mode",
            "yolo",
            "--session-id",
            session,
            "-p",
            prompt,
        ]

    def shell(self, command):
        return _call("run_shell_command", {"command": command})

    def create(self, path, text):
        return _call("write_file", {"file_path": str(path), "content": text})

    def delegate(self, prompt):
        return [_call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]

    def hand_back(self):
        return _call("complete_task", {"result": {"response": "Committed."}})


class Copilot:
    def configure(self, model, folders):
        write(HOME / ".copilot/config.json", {"trustedFolders": sorted(map(str, folders))})
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{model}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
        }

    def command(self, prompt, session, terminal):
        return ["copilot", "--allow-all-tools", "--allow-all-paths", "--session-id", session, "-p", prompt]

    def shell(self, command):
        return _call("bash", {"command": command, "description": "Run it"})

    def create(self, path, text):
        return _call("create", {"path": str(path), "file_text": text})

    def delegate(self, prompt):
        task = {"name": "helper", "description": "Help", "prompt": prompt, "agent_type": "general-purpose"}
        return [_call("task", {**task, "mode": "sync"})]

    def hand_back(self):
        return {"text": "Committed."}


class OpenCode:
    def configure(self, model, folders):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model}/v1", "apiKey": "dummy"},
            "models": {"scripted": {}},
        }
        settings = {"provider": {"mock": provider}, "model": "mock/scripted", "autoupdate": False}
        write(HOME / ".config/opencode/opencode.json", settings)
        # With no network, its attempt to install its plugins' types has to fail at once.
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}

    def command(self, prompt, session, terminal):
        """OpenCode chooses its own session id."""
        return ["opencode", "run", prompt]

    def shell(self, command):
        return _call("bash", {"command": command, "description": "Run it"})

    def create(self, path, text):
        return _call("write", {"filePath": str(path), "content": text})

    def delegate(self, prompt):
        return [_call("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})]

    def hand_back(self):
        return {"text": "Committed."}


DRIVERS = {
    "claude": Claude(),
    "codex": Codex(),
    "gemini": Gemini(),
    "copilot": Copilot(),
    "opencode": OpenCode(),
}
