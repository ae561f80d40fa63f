"""The folders are the architecture, so what each may import is fixed."""

import ast
import re
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EVERYWHERE = {"schemas", "data"}
MAY_IMPORT = {
    "schemas": set(),
    "data": set(),
    "intake": set(),
    "gitio": {"intake"},
    "ledger": {"intake"},
    "sdk": {"intake"},
    "collectors": {"intake", "gitio"},
    "analysis": {"ledger", "intake"},
    "reports": set(),
    "probe": {"sdk"},
    "service": {"intake", "gitio", "ledger", "collectors", "analysis", "reports"},
    "app": {"service", "reports"},
    "cli": {"intake", "gitio", "ledger", "sdk", "collectors", "analysis", "reports", "probe", "service"},
}
ONLY_IN = {
    "streamlit": {"app", "service"},
    "duckdb": {"ledger"},
    "torch": {"probe"},
    "transformers": {"probe"},
}


def imports_of(file):
    package = ".".join(["turfwatch", *file.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_it_may(folder):
    allowed = {folder, *MAY_IMPORT[folder], *(EVERYWHERE if folder != "intake" else ())}
    faults = []
    for file in (ROOT / folder).rglob("*.py"):
        for name in imports_of(file):
            top, second = [*name.split("."), ""][:2]
            if top == "turfwatch":
                fine = second in allowed
            elif folder == "intake":
                fine = top in sys.stdlib_module_names or top == "psutil"  # only where there is no /proc
            else:
                fine = folder in ONLY_IN.get(top, {folder})
            faults += [f"{file.relative_to(ROOT)} imports {name}"] * (not fine)

    assert faults == []


def test_only_gitio_runs_git():
    files = [file for folder in MAY_IMPORT if folder != "gitio" for file in (ROOT / folder).rglob("*.py")]
    starters = {
        str(file.relative_to(ROOT))
        for file in files
        if any(name.startswith("subprocess") for name in imports_of(file))
    }

    # The hook cannot import gitio, and must ask git about a reftable.
    assert [name for name in starters if re.search(r'[(\[]"git",', (ROOT / name).read_text())] == [
        "intake/checkout.py"
    ]


def test_every_package_is_listed_for_the_build():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        file.parent.relative_to(ROOT) for folder in MAY_IMPORT for file in (ROOT / folder).rglob("*.py")
    }

    assert set(listed) == {"turfwatch", *(".".join(["turfwatch", *folder.parts]) for folder in folders)}
