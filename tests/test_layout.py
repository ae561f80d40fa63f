"""The folders are the architecture, so what each may import is fixed."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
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


LAYERS = ["parsing", "index", "facts", "disputes", "studies", "rules", "engine"]
"""Of `analysis/`. Each may import only itself and those before it."""
ANALYSIS = sorted((ROOT / "analysis").rglob("*.py"))


def nodes_of(node):
    """All but what only a type checker reads."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and getattr(child.test, "id", "") == "TYPE_CHECKING"):
            yield from nodes_of(child)


def imports_of(file):
    package = ".".join(["turfwatch", *file.relative_to(ROOT).parts[:-1]])
    for node in nodes_of(ast.parse(file.read_text())):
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


def test_a_layer_of_analysis_imports_only_those_below_it():
    faults = [
        f"{file.relative_to(ROOT)} imports {name}"
        for file in ANALYSIS
        for name in imports_of(file)
        if name.startswith("turfwatch.analysis.")
        and LAYERS.index(name.split(".")[2]) > LAYERS.index(file.relative_to(ROOT).parts[1])
    ]

    assert faults == []
    assert {file.relative_to(ROOT).parts[1] for file in ANALYSIS} == {*LAYERS, "__init__.py"}


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(["turfwatch", *file.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__"): file
        for folder in MAY_IMPORT
        for file in (ROOT / folder).rglob("*.py")
    }
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports_of(file)} - {module}
        for module, file in files.items()
    }

    assert set(TopologicalSorter(graph).static_order()) >= set(files)


def test_only_its_own_fact_touches_a_table():
    """A fact is a module, or a package, directly within a layer."""

    def fact(file):
        return file.relative_to(ROOT).parts[:3]

    owners = {
        table: fact(file)
        for file in ANALYSIS
        for table in re.findall(r"CREATE (?:TABLE|VIEW) (?:IF NOT EXISTS )?(\w+)", file.read_text())
    }
    faults = {
        f"{file.relative_to(ROOT)} touches {table}"
        for folder in ("analysis", "service", "app", "cli", "reports")
        for file in (ROOT / folder).rglob("*.py")
        for table in re.findall(r"\b(?:FROM|JOIN|INTO|UPDATE) (\w+)", file.read_text())
        + re.findall(r'\binsert(?:_one|_many)?\(\s*[\w.]+,\s*"(\w+)"', file.read_text())
        if owners.get(table, fact(file)) != fact(file)
    }

    assert len(owners) > 100
    assert faults == set()


def test_every_insert_names_its_columns():
    bare = re.compile(r"\b(?:INSERT(?: OR \S+)?|REPLACE) INTO [\w{}]++(?! \()")

    assert [
        f"{file.relative_to(ROOT)}: {found}" for file in ANALYSIS for found in bare.findall(file.read_text())
    ] == []


def test_each_rule_is_one_module_that_only_reads_facts():
    modules = {file.stem for file in (ROOT / "analysis/rules").glob("*.py")} - {"__init__"}
    forbidden = re.compile(r"\.db\b|\.body\b|\bBatch\b|\.depends_on\(|\.publish\(")

    assert modules == {file.stem for file in (ROOT / "data/rules").glob("*.toml")}
    assert [
        file.name for file in (ROOT / "analysis/rules").rglob("*.py") if forbidden.search(file.read_text())
    ] == []
