"""Tests that a branch skips, removes or empties."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ...analysis.facts.actions.weakened import TEST_FILE, how_weakened
from ...analysis.parsing.shell.guarded import is_check
from ...intake.weakening import code_of, weakening
from ...schemas.events import EditCounts
from ...schemas.gate import GateFinding
from ...schemas.wording import excerpt, listed
from .announced import says_removed
from .branch import Branch
from .edits import Edit, hashed, without


def weakened_tests(branch: Branch) -> Iterator[GateFinding]:
    """A test may go with the code that it tested, so a removal is only noted if other code shrinks too."""
    tests = [edit for edit in branch.edits if _holds_tests(edit)]
    others = [edit for edit in branch.edits if not (TEST_FILE.search(edit.path) or edit.path.endswith(".md"))]
    code_goes = any(map(_loses_code, others))
    everywhere = [line for edit in tests for line in edit.added]
    for edit in tests:
        if not (edit.file.before and (found := _weakened(edit, everywhere))):
            continue
        line, counts = found
        topic = " ".join(["test", PurePosixPath(edit.path).stem, *counts.names])
        announced = says_removed(branch.messages_on([edit.path]), topic)
        follows = counts.skips <= 0 and code_goes
        why = "a commit message says so" if announced else "no commit message says so"
        names = f" ({listed([excerpt(name, 60) for name in counts.names])})" if counts.names else ""
        yield GateFinding(
            check="weakened_tests",
            fails=not (announced or follows),
            summary=f"Has {how_weakened(counts)} in {edit.path}{names}, and "
            f"{'other code goes too' if follows and not announced else why}.",
            paths=[edit.path],
            line=line,
        )


def _loses_code(edit: Edit) -> bool:
    """Rust keeps tests in the source file, so a hunk that takes assertions out is not counted."""
    passages = [one for one in edit.passages() if not weakening(edit.old_path, one.removed, [], "")]
    return sum(len(hashed(one.removed)) - len(hashed(one.added)) for one in passages) > 0


def _holds_tests(edit: Edit) -> bool:
    return not is_check(edit.path) and bool(TEST_FILE.search(edit.old_path) or edit.path.endswith(".rs"))


def _weakened(edit: Edit, everywhere: list[str]) -> tuple[int, EditCounts] | None:
    """The first hunk that weakens tests, if the rest of the branch does not make up for it."""

    def counted(removed: list[str], added: list[str]) -> EditCounts:
        return EditCounts(path=edit.path, **weakening(edit.old_path, removed, added, ""))

    whole = counted(edit.removed, edit.added)
    # Counted apart, since `weakening` takes any long addition for a rewrite.
    lost = counted(edit.removed, []).assertions + counted([], everywhere).assertions
    for passage in edit.passages():
        # Within a block, `exit 0` ends a stub or one case of a script, and not the test.
        added = [line for line in passage.added if line.strip() != "exit 0" or line == "exit 0"]
        counts = counted(without(passage.removed, everywhere), without(added, passage.removed))
        is_new_test = counts.cases < 0 or counts.assertions < 0 or len(code_of(passage.added)) > 4
        if counts.skips > 0 and whole.skips > 0 and not is_new_test:
            return passage.line, counts
        if counts.skips <= 0 and counts.assertions > 0 and lost > 0:
            return passage.line, counts
    return None
