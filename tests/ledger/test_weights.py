from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from support.ledgers import messages
from turfwatch.ledger import rewrite
from turfwatch.ledger.store import Ledger
from turfwatch.ledger.verify import verify_log
from turfwatch.ledger.weights import BlockSizes, block_of
from turfwatch.schemas.limits import MIB
from turfwatch.schemas.times import FOREVER


def test_a_run_of_large_events_is_still_read_and_archived_after_a_restart(tmp_path):
    text = "." * 4 * MIB
    for start in range(0, 40, 10):
        with closing(Ledger(tmp_path)) as ledger:
            assert ledger.append(messages(10, start, text=text)).accepted == 10

    with closing(Ledger(tmp_path)) as ledger:
        assert ledger.read.entries([7])[0].body["text"] == text
        assert rewrite.archive(ledger, FOREVER // 1000) == (40, 1)
        assert ledger.append(messages(1, 40)).accepted == 1
        assert verify_log(ledger, ledger.keys.signer.verifier).size == 41


def test_a_full_block_refuses_only_other_senders_large_events(tmp_path, monkeypatch):
    monkeypatch.setattr("turfwatch.ledger.store.MAX_BLOCK", MIB)
    large, own = "." * 400_000, messages(1, 20, text="." * 400_000)
    own.own = True
    with closing(Ledger(tmp_path)) as ledger:
        flood = ledger.append(messages(4, text=large))

        assert (flood.accepted, len(flood.rejects)) == (2, 2)
        assert "2,048 consecutive events" in ledger.quarantine.latest(1)[0]["cause"]
        assert ledger.append(messages(1, 10, text="." * 30_000)).accepted == 1
        assert ledger.append(own).accepted == 1
        assert ledger.append(messages(2048, 100)).accepted == 2048
        assert ledger.append(messages(4, text=large)).accepted == 2


@given(
    st.dictionaries(st.integers(0, 20), st.integers(0, 40 * MIB)),
    st.integers(0, 30_000),
    st.integers(0, 45_000),
)
def test_pages_cover_a_span_once_and_a_heavy_block_stands_alone(by_block, after, last):
    weights = BlockSizes()
    weights.by_block = by_block
    pages = list(weights.pages(after, last))

    assert [seq for start, end in pages for seq in range(start, end)] == list(range(after, last))
    for start, end in pages:
        blocks = range(block_of(start + 1), block_of(end) + 1)
        assert len(blocks) == 1 or sum(by_block.get(block, 0) for block in blocks) < 16 * MIB
