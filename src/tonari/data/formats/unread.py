"""Formats that Tonari does not read, and what to export from each instead."""

from pathlib import Path

from tonari.data.files import open_bytes

_R = "an R data file", 'In R, export the table: write.csv(table, "table.csv", row.names = FALSE)'
_SHEET = "Open it, and save it as .xlsx or CSV"
_PANDAS = 'Export it in Python: pandas.{}(path).to_csv("table.csv", index=False)'
_ARRAYS = 'Save its rows and labels in Python: numpy.savez("rows.npz", X=rows, y=labels)'
_KNOWN = {
    (".rdata", ".rda", ".rds"): _R,
    (".sav", ".zsav"): ("an SPSS file", "In SPSS or PSPP, save it as CSV"),
    (".dta",): ("a Stata file", _PANDAS.format("read_stata")),
    (".sas7bdat", ".xpt"): ("a SAS file", _PANDAS.format("read_sas")),
    (".orc",): ("an ORC file", _PANDAS.format("read_orc")),
    (".pkl", ".pickle", ".joblib"): ("a Python pickle", "Export it as Parquet or CSV"),
    (".mat",): ("a MATLAB file", 'In MATLAB, export it: writetable(table, "table.csv")'),
    (".h5", ".hdf5"): ("an HDF5 file", _ARRAYS),
    (".pt", ".pth", ".safetensors"): ("a file of tensors", _ARRAYS),
    (".ods",): ("an OpenDocument spreadsheet", _SHEET),
    (".numbers",): ("a Numbers spreadsheet", _SHEET),
    (".xlsb",): ("a binary Excel workbook", _SHEET),
    (".sqlite", ".sqlite3", ".db", ".duckdb"): ("a database", "Export one table as CSV"),
    (".tar", ".tgz", ".7z", ".rar", ".zst"): ("an archive", "Unpack it, and name what it holds"),
    (".pdf", ".docx", ".doc"): ("a document", "Copy its table to a spreadsheet, and save that"),
    (".tonari",): ("a model", "Name a table of rows here"),
}
# Text tables go by these names too.
_ALSO_TEXT = (".dta", ".mat", ".db", ".sav", ".pt", ".doc", ".numbers")


def refuse_unread(path: Path, suffix: str) -> None:
    """Raise an error if the extension is that of a known format with no reader."""
    found = next((entry for suffixes, entry in _KNOWN.items() if suffix in suffixes), None)
    if found is None:
        return
    if suffix in _ALSO_TEXT:
        with open_bytes(path) as file:
            if b"\0" not in file.read(1024):
                return
    raise ValueError(f"{path} is {found[0]}, which Tonari does not read as data. {found[1]}.")
