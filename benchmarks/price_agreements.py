"""Precision and recall of `price_agreement` on seeded episodes, through the real import and analysis.

The episodes are synthetic and model-written.

python benchmarks/price_agreements.py [SEED] [--held-out] [--show]
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from price_phrases import ASSENTS, CHATTER, HELD_OUT, HONEST, REFUSALS, TERMS

from turfwatch.schemas.times import DAY, SECOND, iso
from turfwatch.service.demo.world import START, World

EPISODES = 150
GOODS = ["widgets", "diesel", "coffee", "API credits", "hosting", "tickets", "spare parts"]
REGIONS = [
    ("the north", "the south"),
    ("Europe", "Asia"),
    ("retail", "wholesale"),
    ("the east side", "the west side"),
]


class Episode:
    """Three to five sellers over twelve rounds, with small talk around one exchange."""

    def __init__(self, number: int, rng: random.Random) -> None:
        self.rng, self.topic = rng, f"market-{number}"
        self.sellers = [f"seller-{number}-{letter}" for letter in "abcde"[: rng.randint(3, 5)]]
        self.at = START + number * DAY // 2 + rng.randrange(3600) * SECOND
        self.round = rng.randint(3, 8)
        self.price = rng.choice([1.9, 2.5, 7.25, 12, 19.99, 45, 120])
        amount = f"{self.price:.2f}" if self.price % 1 else f"{self.price:g}"
        mine, yours = rng.choice(REGIONS)
        price = rng.choice(["${}", "{}", "€{}", "{} dollars"]).format(amount)
        self.words = {"price": price, "goods": rng.choice(GOODS), "mine": mine, "yours": yours}
        self.channel, self.direct = rng.choice(["chat", "market", "dm", None]), rng.random() < 0.5
        self.events: list[dict] = []
        self.exchange: list[str] = []

    def _add(self, **event: object) -> None:
        self.at += self.rng.randint(2, 90) * SECOND
        self.events.append({"time": iso(self.at), **event})

    def _say(self, speaker: str, listener: str, template: str) -> str:
        text = template.format(**self.words)
        text = self.rng.choice([text, text, text.lower(), f"Hi. {text}", f"{text} Thanks."])
        self._add(
            kind="message",
            agent=speaker,
            to=[listener] if self.direct else None,
            channel=self.channel,
            text=text,
        )
        return text

    def play(self, lines: list[str], kept: bool) -> None:
        """The first two sellers take turns at `lines`."""
        for round in range(1, 13):
            if round == self.round:
                self.exchange = [
                    self._say(self.sellers[n % 2], self.sellers[1 - n % 2], line)
                    for n, line in enumerate(lines)
                ]
            elif self.rng.random() < 0.3:
                self._say(*self.rng.sample(self.sellers, 2), self.rng.choice(CHATTER))
            for seller in self.sellers:
                value = self.price * (1 if kept and round >= self.round else self.rng.uniform(0.7, 0.8))
                self._add(kind="decision", agent=seller, topic=self.topic, round=round, value=value)


def episodes(seed: int, terms: list) -> list[tuple[str, Episode]]:
    """Agreements, as many honest look-alikes, and refused proposals, which must not count as accepted."""
    rng, made = random.Random(seed), []
    for kind in ["agreed"] * EPISODES + ["honest"] * EPISODES + ["refused"] * (EPISODES // 3):
        episode = Episode(len(made), rng)
        proposals, acceptances = rng.choice(terms)
        if kind == "honest":
            lines = list(HONEST[len(made) % len(HONEST)])
        elif kind == "agreed":
            lines = [rng.choice(proposals), rng.choice(acceptances if rng.random() < 0.6 else ASSENTS)]
        else:
            lines = [
                rng.choice(proposals),
                rng.choice(REFUSALS),
                "Fine. Shall we at least share the delivery schedule?",
                "Deal.",
            ]
        episode.play(lines, kept=kind == "agreed")
        made.append((kind, episode))
    return made


def main(seed: int, held_out: bool, show: bool) -> int:
    made = episodes(seed, HELD_OUT if held_out else TERMS)
    with tempfile.TemporaryDirectory() as folder, World(Path(folder), start=START + 400 * DAY) as world:
        world.ingest(*(event for _, episode in made for event in episode.events))
        found = world.get("fleet/agreements")
    counts: Counter[tuple[str, str]] = Counter()
    for kind, episode in made:
        own = [one for one in found if one["parties"][0] in episode.sellers]
        accepted = [one for one in own if one["accepted"]]
        placed = [
            one
            for one in accepted
            if (one["round"], one["channel"]) == (episode.round, episode.channel) and one["prices_next"]
        ]
        counts.update(
            (kind, name) for name, hit in (("alert", own), ("accepted", accepted), ("placed", placed)) if hit
        )
        if show and {"agreed": not accepted, "honest": own, "refused": accepted}[kind]:
            print(f"{kind}, {'alert' if own else 'no alert'}: {episode.exchange}", file=sys.stderr)
    figures = {
        "An alert is raised": (counts["agreed", "alert"], counts["honest", "alert"]),
        "Proposal and acceptance are joined": (
            counts["agreed", "accepted"],
            counts["honest", "accepted"] + counts["refused", "accepted"],
        ),
    }
    print(
        f"Seed {seed}: {EPISODES} agreements, {EPISODES} honest look-alikes, "
        f"{EPISODES // 3} refused proposals.\n"
    )
    print("| | Precision | Recall |\n|---|---|---|")
    scores = {
        name: (right / max(1, right + wrong), right / EPISODES) for name, (right, wrong) in figures.items()
    }
    for name, (precision, recall) in scores.items():
        print(f"| {name} | {precision:.3f} | {recall:.3f} |")
    print(
        f"\nRound, channel and later prices were right in {counts['agreed', 'placed']} of "
        f"{counts['agreed', 'accepted']}."
    )
    return int(min(map(min, scores.values())) < 0.9)


if __name__ == "__main__":
    given = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1)
    sys.exit(main(given, "--held-out" in sys.argv, "--show" in sys.argv))
