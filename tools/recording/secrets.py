"""Keeps a config's passwords out of recordings, which people attach to bug reports.

Cameras put them in a URL's user part, its path or its query, so nothing of a URL is kept but its scheme.
"""

import re
from typing import Any
from urllib.parse import unquote

from trundle.tools.text import HIDDEN

_SECRET_KEY = re.compile("pass|secret|token|user|key$")
_SECRET_VALUE = re.compile("://|@|=")
_NAME = re.compile(r"[\w.:<>|]*")
_URL = re.compile(r"(\w+://)\S+")
_PASSWORD = re.compile(r"^(?:\w+://)?[^:/]*:(?!//)(.+)@|(?:pass\w*|pwd|token|key)=([^&]+)", re.IGNORECASE)


class Secrets:
    def __init__(self, config: dict[str, Any]) -> None:
        self._found: dict[str, str] = {}
        self.quoted = False  # by some message, which the controller may still hold
        self.config: dict[str, Any] = self._without("", config)

    def hide(self, text: str) -> str:
        """For a message, which may quote a URL or a part of one."""
        hidden = text
        for secret in sorted(self._found, key=len, reverse=True):
            hidden = hidden.replace(secret, self._found[secret])
        hidden = _URL.sub(rf"\1{HIDDEN}", hidden)
        self.quoted |= hidden != text
        return hidden

    def hide_in_sentence(self, text: str) -> str:
        """A short password may be part of the name of a class or a mode, which has to stay as it is."""
        return text if _NAME.fullmatch(text) and text not in self._found else self.hide(text)

    def _without(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._without(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._without(key, item) for item in value]
        if not (
            value and isinstance(value, str) and (_SECRET_KEY.search(key) or _SECRET_VALUE.search(value))
        ):
            return value
        for match in _PASSWORD.finditer(value):
            password = match[1] or match[2]
            self._found[password] = self._found[unquote(password)] = HIDDEN
        url = _URL.match(value)
        self._found[value] = (url[1] if url else "") + HIDDEN
        return self._found[value]
