"""`python -m tagkin`."""

from tagkin.cli import main

if __name__ == "__main__":
    main()
