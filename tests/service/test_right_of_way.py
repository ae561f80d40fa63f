from concurrent.futures import ThreadPoolExecutor, wait

from turfwatch.service import right_of_way


def test_history_waits_until_the_page_is_drawn(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_WAIT", 600)
    way = right_of_way.RightOfWay()
    with ThreadPoolExecutor(1) as pool:
        with way.taken():
            giving = pool.submit(way.give)
            assert not wait([giving], 0.1).done
        assert wait([giving], 60).done


def test_a_console_that_is_always_busy_does_not_stop_history(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_WAIT", 0.01)
    way = right_of_way.RightOfWay()
    with ThreadPoolExecutor(1) as pool, way.taken():
        assert wait([pool.submit(lambda: [way.give() for _ in range(100_000)])], 60).done
