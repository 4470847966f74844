"""`tonari serve`: one model file's predictions over HTTP. It only reads."""
