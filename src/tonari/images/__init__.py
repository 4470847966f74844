"""scikit-learn transformers that clean images before their pixels are compared."""

from tonari.images.denoise import Denoise
from tonari.images.deskew import Deskew

__all__ = ["Denoise", "Deskew"]
