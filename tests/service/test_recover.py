import subprocess

import pytest

from support.work import code, edit, only, plus, watch

TAX = code("tax")


@pytest.fixture
def shop(scenario):
    return watch(scenario, "serve")


def tree(shop):
    files = (file for file in shop.repo.rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files}


def apply(shop, patch):
    subprocess.run(["git", "apply"], cwd=shop.repo, input=patch.encode(), check=True)


def test_the_patch_brings_back_every_byte_and_recover_changes_nothing(shop, cli):
    work = plus("src/a.py", TAX) | {
        "src/b.py": None,
        "docs/new café.md": "no end of line",
        "logo.bin": "\0\1\2",
    }
    shop.edit("ada", work)
    shop.git("bo", "stash -u")
    shop.git("bo", "stash drop")
    shop.git(None, "gc -q --prune=now")
    dispute, before = only(shop, "lost_work"), tree(shop)
    result = cli("recover", dispute.id[:14])
    assert (result.status, tree(shop)) == (0, before)
    apply(shop, result.out)
    files = {path: shop.repo / path for path in work}
    assert {path: file.read_text() if file.exists() else None for path, file in files.items()} == work


def test_committed_work_comes_back_from_the_repository(shop):
    first = shop.commit("ada", "Add tax", plus("src/a.py", TAX), seen=False)
    shop.commit("bo", "Tidy up", plus("src/a.py"), seen=False)
    dispute = only(shop, "overwrite")
    assert "-    tax_1 = order.part(1)" in shop.get("disputes/diff", dispute=dispute.id)["diff"]
    found = shop.get("recover", dispute=dispute.id)
    apply(shop, found["patch"])
    assert (found["object"], (shop.repo / "src/a.py").read_text()) == (
        first,
        plus("src/a.py", TAX)["src/a.py"],
    )


def test_a_deleted_branch_is_given_as_its_head(shop, cli):
    shop.git("ada", "checkout -q -b tax")
    head = shop.commit("ada", "Add tax", plus("src/a.py", TAX))
    shop.git("ada", "checkout -q main")
    shop.git("bo", "branch -D tax")
    dispute = only(shop, "lost_work")
    result = cli("recover", dispute.id)
    assert (result.out, f"git branch recovered-{head[:10]} {head}" in result.err) == (f"{head}\n", True)
    assert "+    tax_1 = order.part(1)" in shop.get("disputes/diff", dispute=dispute.id)["diff"]


def test_with_snapshots_off_it_says_that_no_copy_is_left(shop, cli):
    shop.configure("[work]\nsnapshots = false")
    shop.edit("ada", plus("src/a.py", TAX))
    shop.git("bo", "reset --hard")
    result = cli("recover", only(shop, "lost_work").id)
    assert (result.status, result.out, "No copy" in result.err) == (1, "", True)


def test_a_senders_path_and_hashes_cannot_reach_outside(shop):
    shop.wait("1h")
    path, blob = "../../outside", "../config.toml"
    shop.ingest(edit("ada", 0, "h0", blob, path), edit("bo", 1, blob, "h0", path))
    assert shop.get("recover", dispute=only(shop, "overwrite").id)["patch"] == ""


def test_an_unknown_dispute_is_named(shop, cli):
    result = cli("recover", "nothing")
    assert (result.status, "There is no dispute 'nothing'" in result.err) == (2, True)


def test_the_diff_of_a_stash_holds_its_untracked_files(shop):
    shop.edit("ada", {"notes/tax.py": TAX})
    shop.git("ada", "stash -u")
    shop.git("bo", "stash pop")

    assert (
        "+    tax_1 = order.part(1)" in shop.get("disputes/diff", dispute=only(shop, "lost_work").id)["diff"]
    )
