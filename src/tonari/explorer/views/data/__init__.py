"""Your data: an evaluation's rows in two dimensions, and their true neighbours in all of them.

Rows are numbered through the model's training rows, and on through the test rows.
"""

from tonari.explorer.views.data.routes import Data

__all__ = ["Data"]
