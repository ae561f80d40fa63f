"""CODEOWNERS in GitLab's syntax."""

import pytest

from turfwatch.analysis.disputes.territory.codeowners import parse

FILE = """\
* @shop/all/staff
!*.lock
/vendor/big.lock @keeper

[Manuals][2] @writers @ed.itor
guide/
/guide/api.md @api oops
tips/*

^[Money] @@maintainer
/src/billing/
/guide/prices.md @finance

[MANUALS]
/guide/old/
"""
STAFF = "@shop/all/staff"


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("cart.py", (STAFF,)),
        ("vendor/big.lock", ()),
        ("guide/start.md", ("@writers", "@ed.itor", STAFF)),
        ("guide/deps.lock", ("@writers", "@ed.itor")),
        ("guide/api.md", ("@api", STAFF)),
        ("guide/prices.md", ("@finance", "@writers", "@ed.itor", STAFF)),
        ("guide/old/a.md", (STAFF,)),
        ("web/tips/a.md", ("@writers", "@ed.itor", STAFF)),
        ("web/tips/more/a.md", (STAFF,)),
        ("src/billing/tax.py", ("@@maintainer", STAFF)),
        ("lib/src/billing/tax.py", (STAFF,)),
    ],
)
def test_every_section_gives_its_owners(path, owners):
    assert parse(FILE).rule_for(path).owners == owners and not parse(FILE).problems


def test_the_folder_says_whose_rules_apply():
    assert parse("a/b.py @x", ".gitlab/CODEOWNERS").rule_for("lib/a/b.py").owners == ("@x",)
    assert parse("a/b.py @x", "CODEOWNERS").rule_for("lib/a/b.py") is None
    assert len(parse("[Manuals] @x", ".github/CODEOWNERS").problems) == 1


def test_the_file_in_gitlabs_folder_gives_the_map_its_holders(scenario):
    text = "[Manuals] @writers\n/docs/\n[Review] @shop/all/staff\n*\n"
    scenario.commit("cy", "Add", {".gitlab/CODEOWNERS": text, "docs/a.md": "Words.\n"})
    rows = scenario.get("territory", basis="codeowners")
    assert [(row["holder"], row["paths"]) for row in rows] == [
        ("@writers", ["/docs/"]),
        ("@shop/all/staff", ["*"]),
    ]
    assert scenario.get("territory", path="docs/a.md")[0]["owners"] == ["@shop/all/staff", "@writers"]
