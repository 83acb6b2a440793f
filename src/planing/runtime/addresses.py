"""Addresses of remote files, as text."""

import re

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
_PASSWORD = re.compile(rf"({_SCHEME})[^/@\s]*:[^/@\s]*@")
_HARMLESS = r"version\w*|rev\w*|download|dl|raw|format|file|name|id"
"""Services have many names for a signature, so only the parameters that are known to be none are shown."""
_PARAMETER = re.compile(rf"([?&](?!(?:{_HARMLESS})=)[\w.%-]+=)[^&\s'\"]+", re.IGNORECASE)


def is_address(text: str) -> bool:
    return bool(re.match(_SCHEME, text))


def has_address(text: str) -> bool:
    return bool(re.search(_SCHEME, text))


def without_secrets(text: str) -> str:
    """Results are passed round, and a signed address lets anyone in."""
    return _PARAMETER.sub(r"\1HIDDEN", _PASSWORD.sub(r"\1", text)) if has_address(text) else text
