"""Free text and photos, which become unit vectors: by TF-IDF, or by a pretrained encoder."""
