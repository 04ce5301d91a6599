"""Figures, drawn with matplotlib: `pip install "billhook[plot]"`."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note('Plots need matplotlib: pip install "billhook[plot]"')
    raise
