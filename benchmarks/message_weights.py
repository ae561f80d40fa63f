"""Fits `data/phrases/weights.toml` to the model-labelled examples, and prints cross-validated figures.

python benchmarks/message_weights.py

Run it after a change to the examples, to the `[signs]`, or to a class of words that a sign uses.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from turfwatch.analysis.parsing.text import LABELS
from turfwatch.analysis.parsing.text.classifier import features
from turfwatch.analysis.parsing.text.phrasebook import Passage

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "tests/fixtures/messages/examples.jsonl"
WEIGHTS = ROOT / "data/phrases/weights.toml"
HEADING = "# Written by benchmarks/message_weights.py. Log odds, in hundredths."
FEWEST_EXAMPLES = 2
SMALLEST_WEIGHT = 4
"""In hundredths. Smaller ones would double the file and change next to nothing."""


def scale(feature: str) -> float:
    """Pairs of signs are many and go together, so they are held closer to zero than single signs."""
    if not feature.isupper():
        return 0.8
    return 0.35 if "&" in feature else 0.6 if ">" in feature else 1.3


def main() -> None:
    rows = [json.loads(line) for line in EXAMPLES.read_text("utf-8").splitlines()]
    passages = (Passage(row["text"]) for row in rows)
    found = [features(map(passage.sentence, range(len(passage)))) for passage in passages]
    counts = Counter(feature for one in found for feature in one)
    vectorizer = DictVectorizer()
    table = vectorizer.fit_transform(
        {feature: scale(feature) for feature in sorted(one) if counts[feature] >= FEWEST_EXAMPLES}
        for one in found
    )
    names = vectorizer.feature_names_
    model = LogisticRegression(C=3, max_iter=500)
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    columns = []
    for label in LABELS:
        wanted = np.array([row["label"] == label for row in rows])
        odds = cross_val_predict(model, table, wanted, cv=folds, method="decision_function")
        figures = (
            f"over {bar}: {np.sum(odds[wanted] > bar)} right, {np.sum(odds[~wanted] > bar)} wrong"
            for bar in (-2, -1, 0, 1)
        )
        print(f"{label:16} of {wanted.sum()}, by weights alone, log odds", "; ".join(figures))
        model.fit(table, wanted)
        column = model.coef_[0] * [scale(name) for name in names]
        column[names.index("<bias>")] += np.ravel(model.intercept_)[0]
        columns.append(np.rint(column * 100).astype(int))
    lines = ["\t".join(["feature", *LABELS])] + [
        "\t".join([name, *map(str, weights)])
        for name, weights in zip(names, np.transpose(columns), strict=True)
        if np.abs(weights).max() >= SMALLEST_WEIGHT
    ]
    WEIGHTS.write_text("\n".join([HEADING, "table = '''", *lines, "'''\n"]), "utf-8")


if __name__ == "__main__":
    main()
