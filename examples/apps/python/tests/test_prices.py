from prices import total


def test_every_price_counts() -> None:
    assert total([3, 4]) == 7
