import unittest

from acceptance import spend_on

ROWS = ["2024-02-10,tea,1.00", "2025-01-31,tea,2.00", "2025-02-01,tea,4.00", "2025-02-28,tea,8.00"]


class MonthTest(unittest.TestCase):
    def test_only_that_month_of_that_year_counts(self):
        result = spend_on(ROWS, "--month", "2025-02")
        self.assertEqual(result.stdout.split(), ["tea", "12.00", "total", "12.00"], result.stderr)

    def test_a_month_with_no_expenses_adds_up_to_nothing(self):
        result = spend_on(ROWS, "--month", "2025-07")
        self.assertEqual((result.returncode, result.stdout.split()), (0, ["total", "0.00"]), result.stderr)

    def test_a_month_that_does_not_exist_is_refused(self):
        result = spend_on(ROWS, "--month", "2025-13")
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("YYYY-MM", result.stderr)
