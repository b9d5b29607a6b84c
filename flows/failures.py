"""Errors as people and logs should see them: short, and without secrets."""

import re
import traceback

from ..ensemble.errors import DataError, HedgerowError
from ..tasks.filesystem import redact


def explain(error: BaseException) -> str:
    return one_line(str(error) if isinstance(error, HedgerowError) else f"{type(error).__name__}: {error}")


def flag_hint(error: BaseException) -> str:
    """The reader's messages name its options as Python has them."""
    if isinstance(error, DataError) and re.search(r"[.,] (or )?[Ss]et \w|column_types", str(error)):
        return " (As flags: --set read.OPTION=VALUE, --set column_types.COLUMN=TYPE)"
    return ""


def one_line(message: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(redact(message).split()))


def trace(error: BaseException) -> str:
    return redact("".join(traceback.format_exception(error)))


def without_secrets(error: Exception) -> Exception:
    """The error itself, unless it or one of its causes holds a secret. Prefect logs them all."""
    is_clean = trace(error) == "".join(traceback.format_exception(error))
    return error if is_clean else HedgerowError(explain(error))
