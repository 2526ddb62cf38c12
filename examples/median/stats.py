def mean(values: list[float]) -> float:
    return sum(values) / len(values)


def median(values: list[float]) -> float:
    middle = len(values) // 2
    if len(values) % 2 == 1:
        return values[middle]
    return mean(values[middle - 1 : middle + 1])
