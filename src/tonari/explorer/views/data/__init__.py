"""Your data: an evaluation's rows in two dimensions, and their true neighbours in all of them.

Rows are numbered through all the training rows, and on through the test rows. So a row has one
number under both distances, whichever rows a reduction keeps.
"""

from tonari.explorer.views.data.routes import Data

__all__ = ["Data"]
