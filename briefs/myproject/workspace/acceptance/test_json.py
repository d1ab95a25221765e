import json
import unittest
from decimal import Decimal

from acceptance import spend_on

ROWS = ["2025-01-02,tea,0.10", "2025-01-09,tea,0.20", "2025-02-02,rent,950.00"]


class JsonTest(unittest.TestCase):
    def report(self, rows, *flags):
        """The categories and the total, by value: whether an amount is a number or a string is left open."""
        result = spend_on(rows, "--json", *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        report = json.loads(result.stdout, parse_float=Decimal)
        categories = {name: Decimal(amount) for name, amount in report["categories"].items()}
        return categories, Decimal(report["total"])

    def test_it_holds_each_category_and_the_total(self):
        categories = {"tea": Decimal("0.30"), "rent": 950}
        self.assertEqual(self.report(ROWS), (categories, Decimal("950.30")))

    def test_it_keeps_to_the_month(self):
        self.assertEqual(self.report(ROWS, "--month", "2025-02"), ({"rent": 950}, 950))

    def test_no_expenses_give_no_categories(self):
        self.assertEqual(self.report([]), ({}, 0))
