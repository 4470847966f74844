"""Messages name options as flags. For a Python caller, errors name them as keywords instead."""

import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tonari._utils.option_fields import options_of
from tonari.data.options import ReadOptions
from tonari.options.definitions import Options

Given = ParamSpec("Given")
Result = TypeVar("Result")

_OPTIONS = options_of(Options) | options_of(ReadOptions)
_KEYWORDS = {*_OPTIONS, "label", "test", "where", "on", "exact", "keep", "pairs", "threshold"}
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
# Users' text is quoted, and is passed over. A flag may be followed by its value.
_FLAG = re.compile(
    rf"{_QUOTED}|(?<![\w/-])(?:--(no-)?([a-z][a-z-]+)|-(k))(?![\w/-])(?: ({_QUOTED}|[\w./-]*\w))?"
)


def _as_keyword(found: re.Match[str]) -> str:
    is_negated, name, following = found[1], (found[2] or found[3] or "").replace("-", "_"), found[4]
    if name not in _KEYWORDS:
        return found[0]
    metavar, rest = (
        _OPTIONS[name].metavar if name in _OPTIONS else "",
        f" {following}" * bool(following),
    )
    if metavar is None:  # a switch
        return f"{name}={not is_negated}{rest}"
    if following and re.fullmatch(rf"{_QUOTED}|[\d.]+|[A-Z]+", following):
        return f"{name}={following}"
    if following and (following in re.split("[|]", metavar) or re.search(r"[-_/\d]", following)):
        return f"{name}={following!r}"
    return f"{name}{rest}" if following == "is" else f"{name}={rest}"


def with_keywords(message: str) -> str:
    """A message with `label=` for `--label`, and `scale='none'` for `--scale none`."""
    return _FLAG.sub(_as_keyword, message)


def with_flags(error: BaseException) -> str:
    """An error's message as it was written, for the command line."""
    return str(getattr(error, "message_with_flags", error))


def for_python(function: Callable[Given, Result]) -> Callable[Given, Result]:
    """Make the errors of a public function name keywords."""

    @functools.wraps(function)
    def run(*arguments: Given.args, **keywords: Given.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except ValueError as error:
            if type(error) is ValueError:
                vars(error)["message_with_flags"] = with_flags(error)
                error.args = (with_keywords(with_flags(error)),)
            raise

    return run
