from shop.basket import Basket


def render_receipt(basket: Basket) -> str:
    lines = [f"{count} x {name}" for name, _, count in basket.items]
    total = basket.amount_due()
    lines.append(f"Total: {total / 100:.2f}")
    return "\n".join(lines)
