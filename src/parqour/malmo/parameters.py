"""Malmo's ParameterSet: named values, all kept as text."""

import json


class ParameterSet:
    def __init__(self, text: str = "{}") -> None:
        try:
            self._values = {str(key): _as_text(value) for key, value in json.loads(text).items()}
        except (ValueError, AttributeError) as error:
            raise RuntimeError(f"a ParameterSet is a JSON object: {error}") from None

    def toJson(self) -> str:
        return json.dumps(self._values)

    def set(self, key: str, value: object) -> None:
        self._values[key] = _as_text(value)

    setInt = setDouble = setBool = set

    def get(self, key: str) -> str:
        if key not in self._values:
            raise RuntimeError(f"No such node ({key})")
        return self._values[key]

    def getInt(self, key: str) -> int:
        return int(self.get(key))

    def getDouble(self, key: str) -> float:
        return float(self.get(key))

    def getBool(self, key: str) -> bool:
        return self.get(key) in ("true", "1")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
