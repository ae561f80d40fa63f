"""How well, and how quickly, commands are classified. No command is ever run.

    python benchmarks/commands.py LABELLED.jsonl        # rows with `command` and `labels`, or one `label`
    python benchmarks/commands.py --git REPO REF        # every command in the transcripts that a ref holds

For real agents' commands, use a clone of git-ai-project/git-ai with `refs/notes/ai`, or one of entireio/cli
with `entire/checkpoints/v1`.
"""

import argparse
import json
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from turfwatch.analysis.parsing import shell
from turfwatch.analysis.parsing.shell.prefilter import may_matter
from turfwatch.gitio.runner import Git

_COMMAND = re.compile(
    rb'"(?:input|arguments)": ?\{\s*(?:"description": ?"[^"]*",\s*)?"command": ?("(?:[^"\\]|\\.)*")'
)


def commands_in(repo: Path, ref: str) -> list[str]:
    git = Git(repo)
    blobs = sorted({row.split()[2].decode() for row in git.records("ls-tree", "-r", ref)})
    found = (match for _, data in git.objects.read(blobs, 1 << 28) for match in _COMMAND.finditer(data))
    return sorted({json.loads(match[1].decode(errors="replace"), strict=False) for match in found})


def score(file: Path) -> None:
    counts: Counter[str] = Counter()
    for row in map(json.loads, file.read_text().splitlines()):
        wanted = set(row.get("labels", [row.get("label")])) - {"benign"}
        given = set(shell.categories(row["command"]))
        counts.update(right=len(given & wanted), given=len(given), wanted=len(wanted), rows=1)
        if given != wanted:
            print(f"  wanted {sorted(wanted)}, given {sorted(given)}: {row['command']!r}")
    precision, recall = (counts["right"] / max(1, counts[total]) for total in ("given", "wanted"))
    print(f"{counts['rows']} commands: precision {precision:.3f}, recall {recall:.3f}")


def survey(commands: list[str]) -> None:
    shell.categories("git push -f 'warm-up'")
    costs, labels = [], []
    for command in commands:
        start = time.thread_time_ns()
        labels.append(shell.categories(command))
        costs.append((time.thread_time_ns() - start) / 1000)
    total, hits = len(commands), sum(map(bool, labels))
    print(f"{total} distinct commands, {hits} given a category ({hits / total:.2%})")
    print(dict(Counter(label for some in labels for label in some).most_common()))
    parsed = sum(bool(may_matter(command)) for command in commands) / total
    median, mean = statistics.median(costs), statistics.mean(costs)
    print(f"{parsed:.1%} parsed; uncached, median {median:.1f} us, mean {mean:.1f} us")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labelled", nargs="?", type=Path)
    parser.add_argument("--git", nargs=2, metavar=("REPO", "REF"))
    arguments = parser.parse_args()
    if arguments.git:
        survey(commands_in(Path(arguments.git[0]), arguments.git[1]))
    else:
        score(arguments.labelled or Path(__file__).parents[1] / "tests/fixtures/alerts/commands.jsonl")
