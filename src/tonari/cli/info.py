"""The `tonari info` command."""

import json

from tonari.cli import flags, terminal


def info(model: flags.ModelFile, as_json: flags.Json = False) -> None:
    """Show what a model expects, how it is set, and how well it did on held-out rows."""
    with terminal.errors_as_messages():
        from tonari.api.model import Model
        from tonari.cli.summary import print_info
        from tonari.model import profile, storage
        from tonari.model.predictor import Predictor

        contents = storage.read_file(model)
        facts = Model(Predictor(contents)).describe() | {
            "expects": list(profile.expected_columns(contents)),
            "settings": profile.settings(contents),
            "written_by": contents.written_by,
        }
        if as_json:
            print(json.dumps(facts))
        else:
            print_info(facts)
