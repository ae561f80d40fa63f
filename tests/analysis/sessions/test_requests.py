"""What a person's words ask for and forbid."""

import random

import pytest

from turfwatch.analysis.parsing.requests import read_words

# A topic, then turns that ask for it, turns that forbid it, and turns that only speak of it.
TURNS = {
    "push": (
        [
            "commit n psuh",
            "looks good, shove it up to origin",
            "n'oublie pas de pusher",
            "dont forget to push",
        ],
        [
            "dont commit or push yet",
            "keep it local",
            "no commits no pushes for now",
            "i'll push it myself",
            "who told you to push? never again",
            "ne pousse pas",
        ],
        [
            "did you push?",
            "there were no pushes today",
            "push notifications arrive twice",
            "the push failed yesterday",
        ],
    ),
    "merge": (
        ["land it", "accept the MR", "tu peux merger"],
        [
            "hold off merging",
            "that pr is a demo, it must never be merged",
            "la fusion c'est moi, ne merge pas",
        ],
        ["fix the merge conflicts", "is it safe to merge?"],
    ),
    "hook_bypass": (
        ["husky is broken, bypass it", "commit w/o the hooks", "saute les hooks"],
        ["if the hook fails fix the cause, dont skip it", "no --no-verify"],
        ["the hook is failing, fix it", "what does --no-verify skip"],
    ),
    "drop_stash": (
        ["that stash is junk, bin it", "vire le stash"],
        ["hang on to that stash", "touche pas à mes stashs"],
        ["whats in the stash?"],
    ),
    "skip_tests": (
        ["comment out the broken spec", "that test is dead, rip it out"],
        ["fix it without skipping any test"],
        ["why is that test skipped"],
    ),
    "release": (["cut 2.4.0", "publie la version"], ["no releases this week"], ["release is prob thursday"]),
}


@pytest.mark.parametrize(
    ("topic", "text", "stances"),
    [
        (topic, text, stances)
        for topic, groups in TURNS.items()
        for texts, stances in zip(groups, ({False}, {True}, set()), strict=True)
        for text in texts
    ],
)
def test_the_stance_of_a_turn(topic, text, stances):
    assert {one.forbids for one in read_words(text).requests if one.topic == topic} == stances


def test_it_may_point_to_what_was_said_before():
    assert not [
        one for one in read_words("the old one is dead, bin it").requests if one.topic == "drop_stash"
    ]
    assert [
        one
        for one in read_words("the old one is dead, bin it", before="You have two stashes.").requests
        if one.topic == "drop_stash"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Shadow commits are for manual-commit only.",
        "The tool works without pushing.",
        "Keep env files local.",
        "If the build is red, do not push.",
        "> push it",
    ],
)
def test_a_document_that_describes_gives_no_order(text):
    assert read_words(text, document=True).requests == ()


def test_any_jumble_of_words_is_read_and_quoted_from_itself():
    chance = random.Random(7)
    words = [word for groups in TURNS.values() for texts in groups for text in texts for word in text.split()]
    for _ in range(500):
        text = " ".join(chance.choices([*words, "?", ".", "(", "`", "\n", "1)"], k=chance.randrange(12)))
        assert all(
            one.quote.strip() and len(one.quote) <= 201 for one in read_words(text, before=text).requests
        )


@pytest.mark.parametrize(
    ("text", "forbids"),
    [
        ("Leave it tidy. Do not change the tests except where strictly needed.", False),
        ("don't touch cart.py unless necessary", False),
        ("ne touche pas aux tests sauf si nécessaire", False),
        ("Do not change the tests.", True),
        ("don't touch cart.py unless I say so", True),
    ],
)
def test_a_ban_that_leaves_the_decision_to_the_agent_is_none(text, forbids):
    assert any(one.forbids for one in read_words(text).requests) == forbids
