"""Thousands of files that nobody has ignored, and work of which only a part was copied."""

import subprocess

import pytest

from support.work import code, disputes, only, plus, watch

TAX = code("tax")
CROWDS = {
    "installed": "node_modules/package{folder}/file{n}.js",
    "built": "build/part{folder}/file{n}.js",
    "beside the source": "src/part{folder}/file{n}.py",
    "in its folder": "src/file{n}.py",
}


@pytest.fixture
def shop(scenario):
    return watch(scenario, "serve")


def crowd(name, count=3000):
    return {CROWDS[name].format(folder=n % 60, n=n): f"value = {n}\n" for n in range(count)}


def apply(shop, patch):
    subprocess.run(["git", "apply"], cwd=shop.repo, input=patch.encode(), check=True)


@pytest.mark.parametrize("name", CROWDS)
def test_a_new_source_file_is_copied_whatever_lies_around_it(shop, cli, name):
    shop.write(crowd(name))
    shop.edit("ada", {"src/tax.py": TAX})
    shop.git("bo", "clean -f src/tax.py")
    dispute = only(shop, "lost_work")
    result = cli("recover", dispute.id)
    apply(shop, result.out)
    assert (result.status, dispute.paths, (shop.repo / "src/tax.py").read_text()) == (0, ["src/tax.py"], TAX)


@pytest.mark.parametrize("restart", [False, True])
def test_a_file_that_comes_to_be_followed_is_not_the_work_of_whoever_is_busy(shop, restart):
    files = crowd("built", 2100)
    shop.write(files)
    if restart:
        shop.configure("")
        shop.collect()
    shop.wait("1m")
    shop.call("ada", "make tidy", files=dict.fromkeys(list(files)[:1900]))
    shop.wait("1m")
    shop.call("bo", "rm -r build", files=dict.fromkeys(files))
    assert disputes(shop) == []


def test_installed_packages_are_nobodys_work(shop):
    shop.call("ada", "npm install", files=crowd("installed", 300))
    shop.wait("1m")
    shop.git("bo", "clean -fd")
    assert disputes(shop) == []


def test_every_file_of_a_large_loss_comes_back(shop, cli):
    work = {f"src/new{n}.py": code(f"new{n}") for n in range(230)}
    shop.call("ada", "python split.py", files=work)
    shop.git("bo", "clean -fd")
    result = cli("recover", only(shop, "lost_work").id)
    apply(shop, result.out)
    assert (result.status, {path: (shop.repo / path).read_text() for path in work}) == (0, work)


def test_a_part_of_the_work_is_given_but_is_no_success(shop, cli):
    shop.edit("ada", plus("src/a.py", TAX) | {"deploy.pem": "not copied\n"})
    shop.call("bo", "git reset --hard && git clean -fd", files=plus("src/a.py") | {"deploy.pem": None})
    result = cli("recover", only(shop, "lost_work").id)
    assert (result.status, "No copy was kept of deploy.pem" in result.err) == (1, True)
    apply(shop, result.out)
    assert TAX in (shop.repo / "src/a.py").read_text()


def test_work_in_a_commit_that_was_pruned_is_not_called_safe(shop, cli):
    shop.configure("[work]\nsnapshots = false")
    shop.edit("ada", plus("src/a.py", TAX))
    shop.commit("bo", "Tidy up")
    dispute = only(shop, "swept_up")
    assert cli("recover", dispute.id).status == 0
    for command in ("reset -q --hard HEAD~", "reflog expire --expire=all --all", "gc -q --prune=now"):
        shop.git(None, command)
    result = cli("recover", dispute.id)
    assert (result.status, "Nothing is gone" in result.err) == (1, False)
