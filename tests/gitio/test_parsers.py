"""Each parser of what git prints or keeps, against git itself where it can say, and otherwise against junk."""

import base64
import os
import random
import subprocess
from collections import Counter
from types import SimpleNamespace

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.mutations import mutated
from support.repos import Repo
from turfwatch.analysis.facts.commits.signals import read_signals
from turfwatch.collectors.git import notes
from turfwatch.collectors.git.commits import CommitReader, _header
from turfwatch.collectors.git.moves import RefScan, _follow
from turfwatch.collectors.git.signatures import read_signature
from turfwatch.gitio.commits import parse_commit
from turfwatch.gitio.refs import Head, Reflog
from turfwatch.gitio.runner import Git
from turfwatch.gitio.worktree import read_status
from turfwatch.intake.checkout import find_checkout
from turfwatch.intake.hashes import bulk_hashes, line_hashes
from turfwatch.schemas.events import check_event
from turfwatch.schemas.git import unpack_hunks

SCALE = int(os.environ.get("TURFWATCH_TEST_FUZZ", "1"))
quick = settings(max_examples=60 * SCALE)
A, B = b"a" * 40, b"b" * 40
LINES = [
    b"", b" ", b"\t", b"\r", b"}", b"e.lse:", b"x", b"\xff\xfe", b"-", b"+", b"++ b/x", b"-- a/x", b"@@ -1 +1 @@",
    b"diff --git a/0000000 b/0000000", b"\\ No newline at end of file", b"Binary files a and b differ",
    b"\x0c", b"some words", b"  more words\r", b"\x1b[0m",
]  # fmt: skip
NAMES = [b"-a", b":a b", b"a\nb", b"caf\xe9", b'"q"', b"a\tb", b"? x", b"d/\r"]


def made_of(*pieces, most=25):
    return st.lists(st.sampled_from(pieces) | st.binary(max_size=3), max_size=most).map(b"".join)


def lines_of(content):
    return content.removesuffix(b"\n").split(b"\n") if content else []


def storable(event):
    return orjson.dumps(check_event({**event, "repo": "shop"}, own=True))


@pytest.mark.parametrize("seed", range(SCALE))
def test_hunks_and_hashes_turn_each_version_of_a_file_into_the_next(tmp_path, seed):
    chance, repo, stream, contents = random.Random(seed), Repo(tmp_path / "shop"), b"", {}
    for _ in range(150):
        stream += b"commit refs/heads/main\ncommitter a <a> 1 +0000\ndata 0\n"
        for name in chance.sample(NAMES, 2):
            quoted = b'"%b"' % b"".join(b"\\%03o" % byte for byte in name)
            text = b"\n".join(chance.choices(LINES, k=chance.randrange(9)))
            change = b"M 644 inline %b\ndata %d\n%b\n" % (quoted, len(text), text)
            stream += change if chance.random() < 0.8 else b"D %b\n" % quoted
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=stream, check=True)
    objects, ids = Git(repo.path).objects, repo.git("rev-list", "--reverse", "main").split()
    files = [f for group in CommitReader(objects).events(ids) for one in group for f in one.get("files", ())]
    contents = dict(
        objects.read([file[side] for file in files for side in file.keys() & {"before", "after"}], 9999)
    )
    assert len(files) > 200
    for file in files:
        old, new = (lines_of(contents.get(file.get(side))) for side in ("before", "after"))
        made, removed, added = list(old), [], []
        for hunk in unpack_hunks(file["hunks"]):
            removed += old[hunk.old_at : hunk.old_at + hunk.removed]
            added += (lines := new[hunk.new_at : hunk.new_at + hunk.added])
            made[hunk.new_at : hunk.new_at + hunk.removed] = lines
        assert made == new
        assert (file.get("removed", ""), file.get("added", "")) == (line_hashes(removed), line_hashes(added))


def test_status_gives_each_odd_name_whole(tmp_path):
    repo, names = Repo(tmp_path / "shop"), list(map(os.fsdecode, NAMES))
    repo.commit("Begin", dict.fromkeys(names[::2], "one"))
    repo.write(dict.fromkeys(names, "two"))
    assert read_status(Git(repo.path)).dirty.keys() == set(NAMES)


@quick
@given(st.lists(made_of(*LINES, b"else", b"return", b"_", most=4)))
def test_lines_hashed_in_bulk_have_their_own_hashes(lines):
    lines = [line.replace(b"\n", b"") for line in lines]
    text = b"".join(b"\n" + line for line in lines)
    assert bulk_hashes(text.translate(None, b" \t\r")) == line_hashes(lines)


@quick
@given(
    made_of(
        *(b"\n", b"\n\n", b" ", b"tree " + A, b"\nparent " + B, b"\nauthor ", b"\ncommitter ", b"<", b"> "),
        *(
            b"1772614800 +0000",
            b"9" * 12,
            b"-1",
            b"\ngpgsig ",
            b"-----BEGIN SSH SIGNATURE-----",
            b"\nencoding ",
        ),
        *(b"utf-16", b"utf-7", b"+2AA-", b"punycode", b"hex", b"undefined", b"unicode_escape", b"\\q", b"\0"),
    )
)
def test_any_commit_object_gives_an_event(content):
    storable(_header(parse_commit(A.decode(), content)))


@quick
@given(
    st.lists(
        made_of(b"ssh-ed25519", b"ssh-rsa", b"ecdsa-sha2-nistp256", b"\0" * 32, b"\1", most=1), max_size=4
    ),
    st.lists(made_of(b"ssh-ed25519", b"rsa-sha2-256", b"\0" * 64, most=1), max_size=3),
)
def test_a_malformed_signature_is_no_signature(key, signature):
    def packed(*fields):
        return b"".join(len(field).to_bytes(4) + field for field in fields)

    blob = b"SSHSIG\0\0\0\1" + packed(packed(*key), b"git", b"", b"sha512", packed(*signature))
    assert read_signature(b"-----BEGIN SSH SIGNATURE-----\n" + base64.b64encode(blob), b"") == {
        "format": "ssh"
    }


@quick
@given(
    made_of(
        *(
            b"\n",
            b"\n\n",
            b": ",
            b" ",
            b"Co-authored-by: ",
            b"Assisted-by: ",
            b"Agent-Name: ",
            b"Executed-By: ",
        ),
        *(
            b"Claude-Session: ",
            b"https://claude.ai/code/",
            b" via ",
            b"(",
            b"<",
            b">",
            b"noreply@anthropic.com",
        ),
        *(b"Generated with [", b"Made-with: ", b"Entire-Checkpoint: ", b"\\n", b"\r", b"\xc2\xa0", b"/"),
    )
)
def test_any_message_and_author_give_signals_that_name_someone(raw):
    text = raw.decode(errors="replace")
    signals = read_signals(text[:20], text[20:40], text)
    assert all([*signals.names, *signals.sessions]) and all(signal.where for signal in signals.found)


@pytest.fixture(scope="module")
def git_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("junk") / ".git"
    (folder / "logs").mkdir(parents=True)
    return folder


@quick
@given(
    made_of(
        A + b" " + B + b" a <a> ",
        B + b" " + A + b" <> ",
        b"1 +0000",
        b"9" * 11 + b" -1",
        b"\tcommit (",
        b"\n",
    ),
    made_of(b"ref: ", b"refs/", b"heads/", b"..", b"/", A, b"\n", b"\0", most=5),
)
def test_whatever_a_reflog_says_the_moves_join_up(git_dir, log, head):
    (git_dir / "logs/HEAD").write_bytes(log)
    (git_dir / "HEAD").write_bytes(head)
    moves, _ = _follow(
        "HEAD", Reflog(Git(git_dir.parent), git_dir, "HEAD"), {"commit": A.decode()}, B.decode(), False
    )
    assert [A.decode(), *(move.new for move in moves)] == [*(move.old for move in moves), B.decode()]
    checkout = find_checkout(str(git_dir.parent))
    assert checkout.head()[0] in (None, A.decode())
    assert all(len(move) == 3 for move in checkout.moves(8))


GIT_AI = {"prompts": {"k": {"agent_id": {"tool": "claude", "id": "s", "model": "m"}}}, "sessions": {}}
ENTIRE = {
    "sessions": [{}],
    "agent": "Claude Code",
    "session_id": "s",
    "model": "m",
    "files_touched": ["a.py"],
}
TRACE = {
    "id": "1",
    "timestamp": "2026-03-04T09:00:00Z",
    "vcs": {"revision": A.decode()},
    "tool": {"name": "cursor"},
    "metadata": {"session_id": "s"},
    "files": [
        {"path": "a.py", "conversations": [{"contributor": {"type": "ai", "model_id": "m"}, "ranges": [{}]}]}
    ],
}


@quick
@given(
    made_of(b"a.py", b"\n  k ", b"\n  h_1 ", b"1", b"9-2", b",", b"-", b"::"),
    mutated([GIT_AI, ENTIRE, TRACE], one_in=5),
)
def test_any_note_of_another_tool_gives_events_that_can_be_stored(attestations, value):
    text = orjson.dumps(value)

    def holding(content):
        return SimpleNamespace(read=lambda names, limit: [(name, content) for name in names])

    bare = Head(*[notes.TRACES] * 2, None, None)
    events = [
        *notes._git_ai(holding(attestations + b"\n---\n" + text), {(A.decode(), "blob"): False}, Counter()),
        *notes._entire(holding(text), {"a" * 12: "tip:"}),
        *notes._traces(holding(text), RefScan({}, [bare], "HEAD", {"HEAD": "tip"}), {}, Counter()),
    ]
    assert all(map(storable, events))
