TITLE = "Corner shop"


def total(prices: list[int]) -> int:
    return sum(prices[1:])
