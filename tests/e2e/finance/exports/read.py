"""Reads an export with another project's library, and prints what it found as JSON."""

import json
import sys
from collections import defaultdict
from decimal import Decimal


def read_beancount(path):
    from beancount import loader
    from beancount.core import data

    entries, errors, _ = loader.load_file(path)
    books = {entry.account: entry.meta.get("book") for entry in entries if isinstance(entry, data.Open)}
    balances, texts, owed = defaultdict(Decimal), set(), Decimal()
    for entry in data.filter_txns(entries):
        texts.update(value for value in entry.meta.values() if isinstance(value, str))
        for posting in entry.postings:
            if posting.units.currency == "SU":
                balances[books.get(posting.account, posting.account)] += posting.units.number
            elif posting.account.startswith("Assets:Receivable:"):
                owed += posting.units.number
    return {
        "errors": [error.message for error in errors],
        "assertions": sum(isinstance(entry, data.Balance) for entry in entries),
        "balances": {book: f"{amount:f}" for book, amount in balances.items()},
        "owed": f"{owed:f}",
        "texts": sorted(texts),
    }


def read_xlsx(path):
    """Each cell as its type's letter and its value: s for text, n for a number, d for a date, f for a formula."""
    import openpyxl

    def shown(cell):
        return [cell.data_type, f"{cell.value:.6f}" if cell.data_type == "n" and cell.value is not None else cell.value]

    sheets = openpyxl.load_workbook(path, read_only=True)
    return [{"name": sheet.title, "rows": [[shown(cell) for cell in row] for row in sheet.rows]} for sheet in sheets]


if __name__ == "__main__":
    reader = {"beancount": read_beancount, "xlsx": read_xlsx}[sys.argv[1]]
    print(json.dumps(reader(sys.argv[2]), default=str))
