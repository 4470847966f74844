"""Problems whose class distributions are known, and a teaching set of degraded digits."""

from tonari.datasets.digit_images import noisy_digits
from tonari.datasets.named import NAMES, problem, two_gaussians
from tonari.datasets.problems import Problem

__all__ = ["NAMES", "Problem", "noisy_digits", "problem", "two_gaussians"]
