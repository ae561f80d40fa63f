"""The docs' examples run, their links lead somewhere, and the reference is that of the code."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from turfwatch.schemas.config import Config

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    """Those of `console` blocks, which run on the demo. One that needs more is in a `shell-session` block."""
    typed = [
        line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")
    ]
    return typed + re.findall(r"`(turfwatch [^`]+)` \|$", page.read_text(), re.M) * (
        page.name == "getting-started.md"
    )


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == runpy.run_path(ROOT / "docs/generate.py")[
        "reference"
    ](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_settings_are_real(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], f"{target}#{anchor}"
    for block in blocks(page, "toml"):
        if set(settings := tomllib.loads(block)) & set(Config.model_fields):
            Config.model_validate(settings)


def test_the_readme_lists_every_page():
    assert [
        page.name
        for page in ROOT.glob("docs/*.md")
        if f"docs/{page.name}" not in (ROOT / "README.md").read_text()
    ] == []


def test_the_examples_run_on_the_demo(cli, monkeypatch):
    demo = cli("demo", "--no-serve", "--json").json
    monkeypatch.chdir(demo["repo"])
    Path("events.jsonl").write_text(blocks(ROOT / "docs/events.md", "json")[0])
    last = sorted(PAGES, key=lambda page: page.name == "evidence.md")  # it erases and archives
    results = {line: cli(*shlex.split(line, comments=True)[1:]) for page in last for line in commands(page)}

    assert len(results) > 30
    assert {line: result.err for line, result in results.items() if result.status == 2} == {}
