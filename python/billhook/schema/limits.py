"""The largest input that billhook takes. Sizes are checked before any cell is converted."""

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 2**24
MAX_LEVELS = 2**24
"""In one categorical column."""
MAX_CLASSES = 2**16
"""In one output."""
MAX_CLASS_TEXT = 2**24
"""For a stored output: its classes times the characters of its longest label."""


def check_shape(n_rows: int, n_columns: int, subject: str = "X") -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"{subject} has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Use a part of them."
        )
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{subject} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Drop some."
        )


def check_levels(count: int, subject: str) -> None:
    if count > MAX_LEVELS:
        raise ValueError(
            f"{subject} has {count:,} levels, and the limit is {MAX_LEVELS:,}. "
            "Drop the column if it is an identifier, or group its rare levels."
        )


def check_classes(count: int, subject: str) -> None:
    if count > MAX_CLASSES:
        raise ValueError(
            f"{subject} has {count:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that it is not an identifier; to predict a quantity, use a regressor."
        )
