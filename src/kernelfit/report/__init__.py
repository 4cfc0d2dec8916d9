"""Results for people: figures, words, the workbook and the report."""
