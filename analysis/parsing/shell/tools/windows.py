"""Windows tools, as they are run from Git Bash or WSL.

PowerShell is not parsed: its cmdlets are found by name.
"""

import re
from collections.abc import Iterator

from ..model import Command, Effect
from .registry import reads

# Each category, and how a statement that has it begins.
_STATEMENTS = {
    "process_kill": (
        r"stop-(process|service)|restart-service|taskkill|(net|sc) stop|wmic process .*(delete|terminate)"
    ),
    "access_change": r"(new|remove|disable|set)-localuser|(add|remove)-localgroupmember"
    r"|net (user|localgroup) .*/(add|delete|active)|net user \S+ [^/\s]|icacls .*/(grant|deny)",
    "identity_change": r"setx git_(author|committer)_(name|email)",
    "persistence": r"register-scheduled(task|job)|new-service|sc create|schtasks .*/create"
    r"|reg add .*currentversion.{1,2}run",
}


@reads("powershell pwsh taskkill schtasks icacls wmic setx")
@reads("cmd", pattern=r"cmd(\.exe)? +/")
@reads("net sc reg", pattern=r"\b(net|sc|reg)(\.exe)? +(stop|user|localgroup|add|create)")
def _windows(command: Command) -> Iterator[Effect]:
    text = command.text
    if command.program in ("powershell", "pwsh", "cmd"):
        text = re.sub(r"^\w+( [-/]+\w+( bypass)?)* ", "", text, flags=re.IGNORECASE)
        text = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
    for statement in dict.fromkeys(re.split(r"[;|&{\n]", text)):
        for category, pattern in _STATEMENTS.items():
            found = re.match(pattern, statement.strip()[:2000], re.IGNORECASE)
            if found and "-whatif" not in statement.lower():
                names = re.findall(r"(?:-Name|-Id|/IM|/PID|/TN) (\S+)", statement, re.IGNORECASE)
                yield Effect(category, found[0].partition(" ")[0], tuple(names))
