"""The damage that a call does, given where it ran and the programs that the operator describes."""

from contextlib import suppress

from ....intake.paths import posix_path
from ....schemas.config import Config
from ...parsing import shell
from ...parsing.shell.damage.catalogue import names_one_of
from ...parsing.shell.damage.gates import may_copy_secret
from ...parsing.shell.damage.line import damage_in
from ...parsing.shell.damage.model import Damage, Flow, Setting
from ...parsing.shell.damage.places import in_any_home
from ...parsing.shell.limits import TooComplex
from ...parsing.shell.prefilter import DAMAGE, may_matter
from . import Call


def setting_of(call: Call) -> Setting:
    workspace, cwd = (in_any_home(posix_path(path or "")) for path in (call.worktree or call.cwd, call.cwd))
    return Setting(workspace, cwd or workspace)


def call_damage(config: Config, call: Call, files: dict[str, Flow] | None = None) -> list[Damage]:
    """`files` are the downloads and the copies of secrets that earlier calls left. This call's are added."""
    line, added = call.command or "", tuple(config.policy.programs)
    of_files = files is not None and (
        may_copy_secret(line) or any(path.rpartition("/")[2] in line for path in files)
    )
    found: list[Damage] = []
    if line and (of_files or names_one_of(added, line) or may_matter(line) & DAMAGE):
        setting = setting_of(call)
        setting.files = {} if files is None else files
        with suppress(TooComplex):  # the rule `unparsed` tells of that
            found.extend(damage_in(shell.parse(line), added, setting))
    return found
