import itertools
import random
import subprocess

import pytest

from turfwatch.analysis.parsing.patterns import (
    check,
    covers,
    is_resource,
    matches,
    matches_any,
    overlap,
    stem,
)

NAMES = ["a", "b", "ab", "*", "a*", "*b", "?", "[ab]", "[!a]", "**"]
PATHS = ["/".join(p) for n in (1, 2, 3, 4) for p in itertools.product(["a", "b", "ab", "c"], repeat=n)]


def random_patterns(seed, count, prefixes=("", "/"), most=3):
    rng = random.Random(seed)
    return [
        rng.choice(prefixes)
        + "/".join(rng.choices(NAMES, k=rng.randint(1, most)))
        + rng.choice(["", "", "/"])
        for _ in range(count)
    ]


def test_matching_agrees_with_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for pattern in random_patterns(1, 60):
        (tmp_path / ".gitignore").write_text(pattern + "\n")
        answer = subprocess.run(
            ["git", "check-ignore", "--stdin"],
            cwd=tmp_path,
            input="\n".join(PATHS),
            text=True,
            capture_output=True,
        )
        if not pattern.endswith("**/"):  # to git, folders only; to us, as `**`
            assert {path for path in PATHS if matches(pattern, path)} == set(answer.stdout.split()), pattern


def test_overlap_and_containment_agree_with_trying_every_path():
    patterns = random_patterns(2, 70, prefixes=("/",), most=2)
    matched = {pattern: {path for path in PATHS if matches(pattern, path)} for pattern in patterns}
    for a, b in itertools.product(patterns, repeat=2):
        assert overlap(a, b) == bool(matched[a] & matched[b]), (a, b)
        assert all(path.startswith(stem(a)) for path in matched[a])
        if covers(a, b):
            # A name with no extension is taken for a folder.
            assert all(matches(a, f"{path}/c") for path in matched[b]), (a, b)
        assert covers(a, a), a


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("src/**", "**/*.py", True),
        ("src/*/models.py", "src/billing/**", True),
        ("src", "src/billing/tax.py", True),
        ("*.py", "docs/", True),
        ("test_*.py", "*_api.py", True),
        ("README.md", "docs/README.md", True),
        ("lib/chart.js", "lib/chart.js/src/**", True),
        ("deploy:*", "deploy:prod", True),
        ("src/bill/**", "src/billing/**", False),
        ("**/*.py", "**/*.js", False),
        ("src/**/*.py", "src/**/*.md", False),
        ("src/a.py", "*.js", False),
        ("src/", "docs/", False),
        ("README.md", "src/**", False),
        ("Makefile", "*.py", False),
        ("src/[a-m]*.py", "src/[n-z]*.py", False),
        ("deploy:prod", "deploy:prod-eu", False),
        ("port:8000", "**", False),
    ],
)
def test_overlap(a, b, expected):
    assert overlap(a, b) == overlap(b, a) == expected


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        ("**", "**/*.py", True),
        ("src/**", "src/billing/**/*.py", True),
        ("src/billing/**", "src/billing", True),
        ("*.py", "src/**/test_*.py", True),
        ("/README.md", "README.md", True),
        ("deploy:*", "deploy:prod", True),
        ("src/**", "**/*.py", False),
        ("src/*.py", "src/**/*.py", False),
        ("docs/**", "docs-old/a.md", False),
        ("src/**/*.py", "src/**", False),
        ("deploy:staging", "deploy:*", False),
    ],
)
def test_containment(outer, inner, expected):
    assert covers(outer, inner) == expected


def test_a_path_cannot_climb_into_a_match():
    assert not matches("docs/**", "docs/../src/a.py")
    assert not covers("docs/**", "docs/../src/a.py")
    assert matches("src/**", "docs/../src/a.py")


def test_patterns_as_people_type_them():
    assert matches("./src/**", "src/a.py")
    assert matches("src\\billing\\**", "src/billing/tax.py")
    assert matches(".", "src/a.py")
    assert matches("app/[id]/page.tsx", "app/[id]/page.tsx")
    assert matches("a\\*b", "a*b") and not matches("a\\*b", "axb")
    assert not matches("", "a")
    assert is_resource("branch:feature/x") and not is_resource("src/a:b")


def test_the_last_pattern_of_a_list_decides():
    patterns = ["src/**", "!src/vendor/**", "src/vendor/ours.py"]
    assert [matches_any(patterns, f"src/{p}") for p in ("a.py", "vendor/x.py", "vendor/ours.py")] == [
        True,
        False,
        True,
    ]


def test_hostile_patterns_end_and_never_raise():
    assert not matches("*a" * 30 + "b", "a" * 5000)
    assert not matches("**/a/" * 30 + "b", "a/" * 2000 + "c")
    assert not covers("**/a/" * 15 + "*/b", "**/a/" * 15 + "c")
    rng = random.Random(3)
    for _ in range(1500):
        a, b = ("".join(rng.choices("ab/*?[]!^-\\:. \n", k=rng.randint(0, 9))) for _ in range(2))
        assert overlap(a, b) == overlap(b, a)
        assert {matches(a, b), covers(a, b)} <= {True, False}


@pytest.mark.parametrize(("pattern", "cause"), [(" ", "empty"), ("*a" * 40, "wildcards"), ("../x", "root")])
def test_check_names_the_cause(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        check(pattern)


def test_the_longest_patterns_and_paths_get_the_cautious_answer():
    assert not covers("**/" + "a/" * 200 + "b", "**/" * 7 + "a/" * 490 + "b")
    assert not matches("**/" + "a/" * 500 + "b", "a/" * 500_000 + "c")
    assert matches("src/*.py", "src/" + "./" * 5000 + "a.py")
