import pytest

from entscore.training.schedule import even_shares


@pytest.mark.parametrize(
    ("sizes", "processes", "shares"),
    [
        ([9, 1, 8, 2], 2, [[0, 1], [2, 3]]),
        ([1, 1, 1, 3], 2, [[3], [0, 1, 2]]),
        ([1, 5, 2], 1, [[0, 1, 2]]),
        ([4], 3, [[0], [], []]),
    ],
)
def test_processes_share_a_step_by_the_size_of_its_stories(sizes, processes, shares):
    assert even_shares(sizes, processes) == shares
