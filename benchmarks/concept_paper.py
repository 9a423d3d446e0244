"""Writes the report of `tagkin reproduce nakamura` for each collection, with MEN's ratings."""

from common import COLLECTIONS, create_parser, print_report

from tagkin import Library


def main() -> None:
    data = create_parser(__doc__).parse_args().data
    for name, table in COLLECTIONS.items():
        with Library.open(data / table) as library:
            ratings = data / "judgements/men.txt"
            print_report(library.reproduce_nakamura(f"nakamura-{name}.html", ratings=ratings))


if __name__ == "__main__":
    main()
