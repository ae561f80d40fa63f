"""A watched repository that has been moved keeps its name, its history and its collectors' positions."""

import re
from typing import TYPE_CHECKING, Any

from ..collectors.git.moves import known_tips
from ..collectors.places import is_repository
from ..gitio.runner import Git
from ..schemas.config.repos import RepoConfig
from ..schemas.delivery import Batch
from .settings import require_checkout

if TYPE_CHECKING:
    from .core import Service

_SOURCES = ("git", "guards", "worktree")
_TIPS_TRIED = 200


def moved(value: Any, old: str, new: str) -> Any:
    """Plain JSON with one folder in place of another, wherever a key or a text names it."""
    if isinstance(value, dict):
        return {moved(key, old, new): moved(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [moved(item, old, new) for item in value]
    if isinstance(value, str):
        return re.sub(rf"(?:^|(?<=[ :])){re.escape(old)}(?=/|$)", lambda _: new, value)
    return value


def watch(service: "Service", path: str) -> RepoConfig:
    """Watch the repository that holds a path. It takes the place of one that is gone and whose commits it has."""
    main, settings = str(require_checkout(path).main), service.settings
    settings.reload()
    if not any(repo.path == main for repo in settings.config.repos):
        gone = (repo for repo in settings.remembered() if not is_repository(repo.path))
        if former := next((repo for repo in gone if _has_commits_of(service, main, repo)), None):
            for source in (f"{kind}:{former.name}" for kind in _SOURCES):
                position = service.position(source)
                anew = dict.fromkeys(position) | moved(position, former.path, main)
                service.ingest(Batch(source, own=True, position=anew))
            settings.move(former.path, main)
    return settings.remember(main)


def _has_commits_of(service: "Service", path: str, repo: RepoConfig) -> bool:
    tips = sorted(known_tips(service.position(f"git:{repo.name}")))[:_TIPS_TRIED]
    return bool(Git(path).objects.sizes(tips, "commit"))
