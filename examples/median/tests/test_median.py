from stats import median


def test_sorted_values():
    assert median([1, 2, 3, 4]) == 2.5


def test_unsorted_values():
    assert median([3, 1, 2]) == 2
