"""Problems whose class distributions are known, so that errors can be compared with the truth."""

from tonari.datasets.named import NAMES, problem, two_gaussians
from tonari.datasets.problems import Problem

__all__ = ["NAMES", "Problem", "problem", "two_gaussians"]
