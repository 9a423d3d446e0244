"""The reproduction of Nakamura and Babaguchi, *Inter-Concept Distance Measurement*."""

from tagkin.operations.reproduce.nakamura.presentation import CSV_COLUMNS, create_report

__all__ = ["CSV_COLUMNS", "create_report"]
