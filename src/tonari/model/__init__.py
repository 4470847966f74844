"""An encoder and a classifier as one thing that predicts, explains itself and is saved."""
