"""Pretrained encoders of text and photos. Only `networks` loads PyTorch, and only when it must."""
