import random
import shutil
from base64 import b64decode
from contextlib import closing
from hashlib import sha256
from types import SimpleNamespace

import pytest

from support.ledgers import edit_file, messages
from turfwatch.ledger import merkle
from turfwatch.ledger.checkpoint import BadNote, Checkpoint, Proof, Signer, Verifier
from turfwatch.ledger.leaf import body_hash, envelope
from turfwatch.ledger.proofs import prove_events
from turfwatch.ledger.store import Ledger
from turfwatch.ledger.verify import Tampered, verify_log
from turfwatch.schemas.errors import Refused

SIZE = 600
CHANGES = {
    "body": "UPDATE events SET body = replace(body, 'Note', 'Nope') WHERE seq = {n}",
    "white space in the body": "UPDATE events SET body = body || ' ' WHERE seq = {n}",
    "body removed": "UPDATE events SET body = NULL WHERE seq = {n}",
    "erased with no record": "UPDATE events SET body_hash = unhex(sha256(salt || encode(body))), body = NULL, salt = NULL,"
    " agent = NULL, time = NULL, placed_at = recorded_at WHERE seq = {n}",
    "salt": "UPDATE events SET salt = 'x'::BLOB WHERE seq = {n}",
    "leaf": "UPDATE events SET leaf = unhex(sha256('x')) WHERE seq = {n}",
    "kind": "UPDATE events SET kind = 'edit' WHERE seq = {n}",
    "source": "UPDATE events SET source = 'operator' WHERE seq = {n}",
    "agent": "UPDATE events SET agent = 'bo' WHERE seq = {n}",
    "session": "UPDATE events SET session = 's9' WHERE seq = {n}",
    "repo": "UPDATE events SET repo = 'other' WHERE seq = {n}",
    "trusted": "UPDATE events SET trusted = true WHERE seq = {n}",
    "time": "UPDATE events SET time = time - INTERVAL 1 microsecond WHERE seq = {n}",
    "placed_at": "UPDATE events SET placed_at = placed_at - INTERVAL 1 hour WHERE seq = {n}",
    "observed_at": "UPDATE events SET observed_at = time WHERE seq = {n}",
    "recorded_at": "UPDATE events SET recorded_at = recorded_at - INTERVAL 1 second WHERE seq = {n}",
    "removed": "DELETE FROM events WHERE seq = {n}",
    "removed, and the gap closed": "DELETE FROM events WHERE seq = {n}; UPDATE events SET seq = seq - 1 WHERE seq > {n}",
    "inserted": "INSERT INTO events FROM events WHERE seq = {n}",
    "inserted, and the rest moved up": "UPDATE events SET seq = seq + 1 WHERE seq >= {n};"
    " INSERT INTO events SELECT * REPLACE ({n} AS seq) FROM events WHERE seq = {m} + 1",
    "swapped": "UPDATE events SET seq = {n} + {m} - seq WHERE seq IN ({n}, {m})",
    "tail cut": "DELETE FROM events WHERE seq >= {n}",
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    home = tmp_path_factory.mktemp("sound")
    with closing(Ledger(home)) as ledger:
        for start in range(0, SIZE, 150):
            ledger.append(messages(150, start, time="2026-03-04T09:00:00Z"))
            ledger.seal()
    return home


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "copy")


def verify(home, *outside):
    with closing(Ledger(home)) as ledger:
        return verify_log(ledger, ledger.keys.signer.verifier, [("yesterday", note) for note in outside])


def test_a_sound_log_verifies(copy):
    found = verify(copy)

    assert (found.size, found.sealed, found.checkpoints, found.erased) == (SIZE, SIZE, 4, [])


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.torture] * (n >= len(CHANGES))) for n in range(200)]
)
def test_each_tampering_is_caught_at_its_entry(copy, seed):
    n, m = sorted(random.Random(seed).sample(range(1, SIZE + 1), 2))
    edit_file(copy, list(CHANGES.values())[seed % len(CHANGES)].format(n=n, m=m))

    with pytest.raises(Tampered) as caught:
        verify(copy)
    assert caught.value.seq == n


def test_a_body_changed_with_its_leaf_is_narrowed_to_a_range_and_nothing_more_is_signed(copy):
    with closing(Ledger(copy)) as ledger:
        at, salt = ledger.database.rows("SELECT epoch_us(recorded_at), salt FROM events WHERE seq = 590")[0]
        body = ledger.database.rows("SELECT replace(body, 'Note', 'Nope') FROM events WHERE seq = 590")[0][0]
    leaf = merkle.leaf_hash(envelope(590, at, "bus:test", "message", body_hash(salt, body.encode())))
    edit_file(copy, f"UPDATE events SET body = '{body}', leaf = unhex('{leaf.hex()}') WHERE seq = 590")

    with pytest.raises(Tampered, match="Events 451 to 600"):
        verify(copy)
    with closing(Ledger(copy)) as ledger:
        ledger.append(messages(1, SIZE))
        with pytest.raises(Refused, match="nothing more is signed"):
            ledger.seal()


@pytest.mark.parametrize(("regrown", "problem"), [(0, "tail was cut"), (150, "the log was rewritten")])
def test_only_a_checkpoint_kept_elsewhere_exposes_a_log_redone_with_its_own_key(copy, regrown, problem):
    with closing(Ledger(copy)) as ledger:
        kept = ledger.seal()
    edit_file(copy, "DELETE FROM events WHERE seq > 450; DELETE FROM checkpoints WHERE size > 450")
    edit_file(copy, "DELETE FROM nodes WHERE (position + 1) << level > 450")
    with closing(Ledger(copy)) as ledger:
        ledger.append(messages(regrown, 1000))

    assert verify(copy).size == 450 + regrown
    with pytest.raises(Tampered, match=problem):
        verify(copy, kept)


SIGNER = Signer("example.org/log", bytes(range(32)))
NOTE = SIGNER.sign(7, bytes(32))


def test_a_note_opens_beside_signatures_of_unknown_keys():
    other = Signer("example.org/witness", bytes(32)).sign(7, bytes(32)).splitlines()[-1]

    assert Verifier.from_text(SIGNER.verifier.text).open(NOTE + f"{other}\n" * 16) == Checkpoint(
        "example.org/log", 7, bytes(32)
    )


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        (NOTE.replace("\n7\n", "\n8\n"), "does not match"),
        (NOTE.split("\n\n")[0] + "\n", "no signature"),
        (NOTE.replace("—", "-"), "malformed"),
        (Signer("example.org/log", bytes(32)).sign(7, bytes(32)), "not signed by"),
    ],
)
def test_a_spoiled_note_is_refused(note, cause):
    with pytest.raises(BadNote, match=cause):
        SIGNER.verifier.open(note)


def test_sigstore_accepts_our_checkpoints_and_proofs_and_refuses_a_changed_leaf(copy):
    pytest.importorskip("sigstore", reason="sigstore, the independent verifier, is not installed")
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
    from sigstore._internal.merkle import verify_merkle_inclusion
    from sigstore._internal.rekor.checkpoint import verify_checkpoint
    from sigstore._internal.trust import Keyring
    from sigstore.errors import VerificationError
    from sigstore_models.common.v1 import PublicKeyDetails

    with closing(Ledger(copy)) as ledger:
        note, proven = prove_events(ledger, [1, 2, 255, 256, 257, 512, 513, SIZE])
        key = ledger.keys.signer.verifier
    der = Ed25519PublicKey.from_public_bytes(key.public).public_bytes(
        Encoding.DER, PublicFormat.SubjectPublicKeyInfo
    )
    keyring = Keyring([SimpleNamespace(raw_bytes=der, key_details=PublicKeyDetails.PKIX_ED25519)])
    key_id = sha256(key.name.encode() + b"\n\x01" + key.public).digest()

    def entry(proof, data):
        _, size, root = proof.note.split("\n")[:3]
        inclusion = SimpleNamespace(
            log_index=proof.index, tree_size=int(size), hashes=proof.path, root_hash=b64decode(root),
            checkpoint=SimpleNamespace(envelope=proof.note),
        )  # fmt: skip
        return SimpleNamespace(
            _inner=SimpleNamespace(
                canonicalized_body=data, log_id=SimpleNamespace(key_id=key_id), inclusion_proof=inclusion
            )
        )

    for proof in (Proof.from_text(one.proof(note).text) for one in proven):
        verify_merkle_inclusion(entry(proof, proof.extra))
        verify_checkpoint(keyring, entry(proof, proof.extra))
        with pytest.raises(VerificationError):
            verify_merkle_inclusion(entry(proof, proof.extra + b"x"))
