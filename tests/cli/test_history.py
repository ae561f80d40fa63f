"""`history`, and `recover --path`."""

import pytest

from support.work import code

PATH = "src/cart.py"


@pytest.fixture
def versions(scenario):
    """Oldest first."""
    texts = [
        code("cart") + extra
        for extra in ("", "# mine\r\n", "# mine\r\n# héllo\x1b", code("levy"), code("tip"))
    ]
    scenario.commit(None, "Lay out", {"cart.py": texts[0]})
    scenario.commit(None, "Move", {"cart.py": None, PATH: texts[0]})
    scenario.write({PATH: texts[1]})
    scenario.start("ada")
    scenario.edit("ada", {PATH: texts[2]})
    scenario.start("bo")
    scenario.git("bo", "reset --hard")
    scenario.commit("bo", "Levy", {PATH: texts[3]})
    scenario.edit("bo", {PATH: texts[4]})
    scenario.git("bo", "stash")
    return [text.encode() for text in texts]


def test_each_version_says_who_made_it_and_comes_back_whole(versions, cli, tmp_path):
    rows = cli("history", PATH, "--json").json[::-1]
    assert [row["agent"] for row in rows] == [None, None, "ada", "bo", "bo"]
    endings = [
        "committed in",
        "replaced by ada",
        "discarded by bo with `git reset --hard`",
        "checkout now",
        "stashed as",
    ]
    assert all(ending in row["how"] for ending, row in zip(endings, rows, strict=True)), rows
    for row, content in zip(rows, versions, strict=True):
        out = tmp_path / row["version"]
        assert cli("recover", "--path", PATH, "--version", row["version"][:8], "--out", out).status == 0
        assert out.read_bytes() == content and row["kept"]
    assert len(cli("history", PATH, "--agent", "bo", "--limit", "1", "--json").json) == 1


def test_what_stands_in_the_way_is_set_aside(scenario, versions, cli):
    mine = cli("history", PATH, "--json").json[-2]["version"]
    said = cli("recover", "--path", PATH, "--version", mine, "--out", scenario.repo / PATH).err
    (aside,) = (scenario.repo / "src").glob("*.orig")
    assert (aside.read_bytes(), (scenario.repo / PATH).read_bytes()) == (versions[3], versions[1])
    assert aside.name in said


def test_a_version_with_no_copy_says_so(scenario, cli):
    scenario.configure("[work]\nsnapshots = false")
    for name in ("one", "two"):
        scenario.edit("ada", {PATH: code(name)})
    rows = cli("history", PATH, "--json").json
    assert [row["kept"] for row in rows] == [True, False]
    for args, said in (
        (["--version", rows[1]["version"]], "No copy"),
        (["--version", "0000"], "no version '0000'"),
        ([], "both --path and --version"),
    ):
        result = cli("recover", "--path", PATH, *args)
        assert result.status and said in result.err and not result.out
    assert "No version of" in cli("history", "never.py").err
