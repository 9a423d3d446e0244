"""The reproduction of Mei et al., *Coherent Image Annotation by Learning Semantic Distance*."""

from tagkin.operations.reproduce.mei.presentation import CSV_COLUMNS, create_report

__all__ = ["CSV_COLUMNS", "create_report"]
