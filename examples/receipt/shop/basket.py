from shop.units import to_minor


class Basket:
    def __init__(self) -> None:
        self.items: list[tuple[str, int, int]] = []

    def add(self, name: str, price: str, count: int = 1) -> None:
        self.items.append((name, to_minor(price), count))

    def amount_due(self) -> int:
        return sum(price * count for _, price, count in self.items)
