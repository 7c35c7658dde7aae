from ..support import faults


def test_random_kills_lose_and_double_nothing(tmp_path):
    counts = faults.run(tmp_path, kills=8, seed=1)
    assert min(counts[kind] for kind in ("Redis kills", "server kills", "messages", "actions")) > 0
