"""Runs the `tonari` command in this process."""

import csv
import io
import json

from typer.testing import CliRunner

from tonari.cli import app


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done


def result_of(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def table_of(*arguments):
    return list(csv.DictReader(io.StringIO(run(*arguments).stdout, newline="")))


def error_of(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert (done.exit_code, done.stdout) == (1, "")
    assert done.stderr.count("Error: ") == 1
    return done.stderr.partition("Error: ")[2]
