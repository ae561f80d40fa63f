"""What a test may need from outside. It skips without it, and under CI a skip fails the run."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from turfwatch.gitio.runner import has_configured_hooks


def program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if found := shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin"):
            return found
    pytest.skip(f"{names[0]} is not installed")


def outside_data(name):
    """A file or folder under $TURFWATCH_TEST_DATA."""
    root = os.environ.get("TURFWATCH_TEST_DATA")
    if not root or not (Path(root) / name).exists():
        pytest.skip(f"{name} is not under $TURFWATCH_TEST_DATA")
    return Path(root) / name


def github_description():
    """GitHub's OpenAPI description, where `.ci/run` puts it."""
    if not (file := Path(sys.prefix) / "tools/openapi/api.github.com.json").exists():
        pytest.skip("GitHub's OpenAPI description is not installed; .ci/run installs it")
    return file


def use_new_git(monkeypatch):
    """Put git 2.54 or later first on PATH: it has reftables, and hooks in its configuration."""
    if folder := os.environ.get("TURFWATCH_TEST_NEW_GIT"):
        monkeypatch.setenv("PATH", folder, prepend=os.pathsep)
    if not has_configured_hooks():
        pytest.skip("$TURFWATCH_TEST_NEW_GIT does not name a folder that holds git 2.54 or later")
