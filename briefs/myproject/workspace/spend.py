"""Add up a CSV file of expenses by category."""

import argparse
import csv
from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import NamedTuple


class Expense(NamedTuple):
    day: date
    category: str
    amount: Decimal


def read_expenses(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return [parse_row(row) for row in csv.DictReader(file)]


def parse_row(row):
    return Expense(date.fromisoformat(row["date"]), row["category"], Decimal(row["amount"]))


def totals_by_category(expenses):
    """The largest comes first."""
    totals = defaultdict(Decimal)
    for expense in expenses:
        totals[expense.category] += expense.amount
    return dict(sorted(totals.items(), key=lambda pair: (-pair[1], pair[0])))


def as_table(totals):
    rows = [*totals.items(), ("total", sum(totals.values()))]
    return "\n".join(f"{name:<12}{amount:>10.2f}" for name, amount in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a CSV file with the columns date, category and amount")
    options = parser.parse_args()
    expenses = read_expenses(options.file)
    print(as_table(totals_by_category(expenses)))


if __name__ == "__main__":
    main()
