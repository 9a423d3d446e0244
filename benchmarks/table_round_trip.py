"""Times `export TABLE --from FILE`, and checks with independent readers that no other cell changes.

Usage: python benchmarks/table_round_trip.py [ROW_COUNT]
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import xlsxwriter
from python_calamine import CalamineWorkbook

HEADER = ["Accession", "File", "Title", "Subject", "Year", "Price", "Notes", "Double"]
KEYWORD_COLUMN = HEADER.index("Subject")
TERMS = [f"Group {index % 20} > Term {index}" for index in range(500)]
NOTES = ["", 'He said "no"', "Two\nlines", "Tromsø, 北海道", "1-2", "TRUE"]


def create_rows(row_count: int, generator: random.Random) -> list[list]:
    return [
        [
            f"{index:07}",
            f"scans/{index}.jpg",
            f"View {index}, from the north",
            "; ".join(generator.sample(TERMS, index % 4)),
            1900 + index % 100,
            index / 7,
            generator.choice(NOTES),
            2 * (1900 + index % 100),
        ]
        for index in range(row_count)
    ]


def write_table(path: Path, rows: list[list]) -> None:
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(rows)
        return
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, rows[0])
        for index, row in enumerate(rows[1:], 1):
            sheet.write_row(index, 0, row[:-1])
            sheet.write_formula(index, len(row) - 1, f"=2*E{index + 1}", None, row[-1])


def read_cells(path: Path) -> list[list]:
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    return sheet.to_python()


def measure_round_trip(source: Path, rows: list[list], generator: random.Random) -> None:
    """Add a keyword to every second photo, and print the cost and the number of wrong cells."""
    additions = {index: generator.choice(TERMS) for index in range(0, len(rows), 2)}
    suggestions, output = source.with_name("suggestions.csv"), source.with_stem("output")
    write_table(source, [HEADER, *rows])
    entries = [[rows[i][1], term.replace(" > ", "|"), 0.9] for i, term in additions.items()]
    write_table(suggestions, [["photo", "keyword", "probability"], *entries])
    command = [sys.executable, "-m", "tagkin", "export", source, "--from", suggestions]
    process = subprocess.Popen(
        [*command, "-o", output], env=os.environ | {"TAGKIN_HOME": str(source.parent / "home")}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"export failed with wait status {status}")
    expected = read_cells(source)
    for index, term in additions.items():
        terms = filter(None, [*expected[index + 1][KEYWORD_COLUMN].split("; "), term])
        expected[index + 1][KEYWORD_COLUMN] = "; ".join(dict.fromkeys(terms))
    wrong_count = sum(
        expected_cell != actual_cell
        for expected_row, actual_row in zip(expected, read_cells(output), strict=True)
        for expected_cell, actual_cell in zip(expected_row, actual_row, strict=True)
    )
    print(
        f"{source.suffix}: {len(rows):,} rows, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
        f"{wrong_count} of {len(rows) * len(HEADER):,} cells differ from the expected table"
    )


def main() -> None:
    generator = random.Random(0)
    rows = create_rows(int(sys.argv[1]) if sys.argv[1:] else 100_000, generator)
    with tempfile.TemporaryDirectory() as directory:
        for name in ("master.csv", "master.xlsx"):
            measure_round_trip(Path(directory, name), rows, generator)


if __name__ == "__main__":
    main()
