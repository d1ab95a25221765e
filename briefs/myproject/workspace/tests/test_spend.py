import unittest
from datetime import date
from decimal import Decimal

from spend import Expense, as_table, parse_row, totals_by_category


def spent(category, amount):
    return Expense(date(2025, 1, 2), category, Decimal(amount))


class SpendTest(unittest.TestCase):
    def test_a_row_becomes_an_expense(self):
        row = {"date": "2025-01-02", "category": "rent", "amount": "950.00"}
        self.assertEqual(parse_row(row), spent("rent", "950"))

    def test_totals_are_exact(self):
        totals = totals_by_category([spent("tea", "0.10"), spent("tea", "0.20")])
        self.assertEqual(totals, {"tea": Decimal("0.30")})

    def test_the_largest_category_comes_first(self):
        totals = totals_by_category([spent("books", "3"), spent("rent", "950")])
        self.assertEqual(list(totals), ["rent", "books"])

    def test_the_table_ends_with_the_total(self):
        table = as_table({"rent": Decimal("950"), "tea": Decimal("3.5")})
        self.assertEqual(table, "rent            950.00\ntea               3.50\ntotal           953.50")
