"""Write a portable model as readable JSON, and read it back with every part checked."""

import json
from typing import Any

from pydantic import ValidationError

from bench.errors import BenchError
from bench.portable.checksum import checksum
from bench.portable.schema import Document

FORMAT = 1
KIND = "foldbench portable model"
MAX_MEGABYTES = 50
MAX_BYTES = MAX_MEGABYTES * 10**6
_LINE = 100
_PREDICTING = {"features", "terms", "members", "calibration", "floor", "threshold", "limits"}
_FIX = "Get a new copy, or export it again."


def dumps(document: Document) -> bytes:
    """Return the contents of a model's file. Keys that have their default value are left out."""
    data = {"format": FORMAT, "kind": KIND, **_plain(document)}
    text = f"{_laid_out(data | {'sha256': checksum(data)})}\n".encode()
    if len(text) > MAX_BYTES:
        raise BenchError(
            f"The portable model would be over the limit of {MAX_MEGABYTES} MB. Use fewer or "
            "smaller trees, or export it as .joblib."
        )
    return text


def loads(text: bytes) -> Document:
    """Return the model in a file's contents, or raise an error that says what is wrong."""
    if len(text) > MAX_BYTES:
        raise BenchError(f"over the limit of {MAX_MEGABYTES} MB for a portable model. {_FIX}")
    try:
        return _checked(json.loads(text))
    except ValidationError as error:
        reason = _first_problem(error)
    except json.JSONDecodeError as error:
        reason = f"it is not JSON at line {error.lineno}, column {error.colno}"
    except RecursionError:
        reason = "it is nested too deeply"
    except ValueError:
        reason = "it is not JSON"
    raise BenchError(f"damaged or edited: {reason}. {_FIX}")


def identity(document: Document) -> str:
    """Return a hash of all that decides a model's predictions."""
    return checksum([_plain(document, _PREDICTING), document.reading.derive])


def _plain(document: Document, keys: set[str] | None = None) -> dict[str, Any]:
    return document.model_dump(mode="json", exclude_defaults=True, include=keys)


def _checked(data: Any) -> Document:
    if not isinstance(data, dict) or data.get("kind") != KIND:
        raise BenchError('not a model that "bench export" wrote.')
    stated, number = data.pop("sha256", None), data.get("format")
    if not isinstance(number, int | float) or not number >= 1:
        raise BenchError(f'damaged or edited: it has no "format" number. {_FIX}')
    if number > FORMAT:
        raise BenchError(
            f"The portable model has format {number}, and this foldbench reads formats up to "
            f"{FORMAT}. Upgrade foldbench."
        )
    document = Document.model_validate({k: data[k] for k in data if k not in ("format", "kind")})
    if stated != checksum(data):
        raise BenchError(
            "damaged or edited: it does not match its checksum, so its stated performance may not "
            f'hold. {_FIX} To adapt a model to other patients, use "bench validate --update".'
        )
    return document


def _first_problem(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    place = ".".join(str(part)[:40] for part in first["loc"])
    is_unknown = first["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    message = "unknown key" if is_unknown else first["msg"].removeprefix("Value error, ")[:300]
    return f"{place}: {message}" if place else message


def _laid_out(value: Any, indent: str = "", key: str = "") -> str:
    """Return JSON in which a short object, a list of numbers or a tree takes one line."""
    line, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if len(indent + key + line) <= _LINE or not value:
        return line
    if isinstance(value, dict):
        keys = {key: json.dumps(key, ensure_ascii=False) for key in value}
        items = (f"{inner}{keys[k]}: {_laid_out(v, inner, k)}" for k, v in value.items())
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and (key == "trees" or {*map(type, value)} <= {dict, str}):
        items = (inner + _laid_out(item, inner) for item in value)
        return "[\n" + ",\n".join(items) + f"\n{indent}]"
    return line
