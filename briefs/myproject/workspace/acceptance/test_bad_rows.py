import unittest

from acceptance import spend, spend_on

BAD_ROWS = [
    "2025-01-03,tea,twelve",
    "2025-01-03,tea,NaN",
    "2025-02-30,tea,3.00",
    "2025-01-03,tea",
    "2025-01-03,tea,3,50",
]


class BadRowsTest(unittest.TestCase):
    def assert_refused(self, result, place):
        self.assertEqual((result.returncode, result.stdout), (2, ""), result.stderr)
        self.assertIn(place, result.stderr)
        self.assertNotIn("Traceback", result.stderr)

    def test_a_bad_row_is_named_by_file_and_line(self):
        for row in BAD_ROWS:
            with self.subTest(row):
                self.assert_refused(spend_on(["2025-01-02,rent,950.00", row]), "rows.csv:3")

    def test_a_missing_file_is_named(self):
        self.assert_refused(spend("nowhere.csv"), "nowhere.csv")

    def test_a_refund_is_not_a_bad_row(self):
        result = spend_on(["2025-01-02,books,20.00", "2025-01-03,books,-5.00"])
        self.assertEqual(result.stdout.split(), ["books", "15.00", "total", "15.00"], result.stderr)
