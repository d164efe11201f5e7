"""The messages between a page, the server and its workers.

A page sends commands, as in {"do": "paint", "mark": "#", ...}. It is sent the latest news on each
topic, as JSON or as a JPEG frame. News always tells a whole state, so older news can be dropped.
"""

import pickle
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call
from pydantic_core import to_json

from parqour.errors import InputError

Method = TypeVar("Method", bound=Callable[..., Any])
Message = dict[str, Any]
FRAME, NOTICE = "frame", "notice"
HEADER_BYTES = 8


def news(topic: str, **content: Any) -> str:
    """Return JSON, in which arrays are lists, and NaN and infinity are null."""
    keys = {"topic": topic, **content}
    return to_json(keys, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode()


def packed(message: object) -> bytes:
    """Frame a message for a worker's pipe. Only our own processes ever write or read these."""
    data = pickle.dumps(message)
    return len(data).to_bytes(HEADER_BYTES) + data


def command(method: Method) -> Method:
    """Let pages call a method, with arguments that are checked against its annotations."""
    checked: Any = validate_call(config=ConfigDict(allow_inf_nan=False))(method)
    checked.is_command = True
    return checked


def obey(target: object, message: Mapping[str, Any]) -> bool:
    """Carry out a command. Return whether `target` has it."""
    arguments = dict(message)
    method = getattr(type(target), str(arguments.pop("do", "")), None)
    if method is None or not getattr(method, "is_command", False):
        return False
    try:
        method(target, **arguments)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    return True
