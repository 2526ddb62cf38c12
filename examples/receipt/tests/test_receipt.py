import unittest

from shop import receipt


def printed(price, count):
    bought = receipt.Basket()
    bought.add("notebook", price, count)
    return receipt.render_receipt(bought).splitlines()


class ReceiptTest(unittest.TestCase):
    def test_lists_each_item(self):
        self.assertEqual(printed("2.50", 2)[0], "2 x notebook")

    def test_total_of_round_prices(self):
        self.assertEqual(printed("2.50", 2)[-1], "Total: 5.00")

    def test_total_of_three_notebooks(self):
        self.assertEqual(printed("19.99", 3)[-1], "Total: 59.97")
