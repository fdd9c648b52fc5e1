"""Reads a Varlink interface definition, and holds values against its types."""

import re

TOKEN = re.compile(r"\[string\]|\[\]|->|[\w.]+|\S")
PLAIN_TYPES = {"string": (str,), "int": (int,), "float": (int, float), "bool": (bool,), "object": (dict,)}


class Interface:
    """A type is a name, a dict of fields, or a pair of "?", "[]" or "[string]" and another type."""

    def __init__(self, text):
        self._tokens = TOKEN.findall(re.sub("#.*", "", text))[::-1]
        self.types, self.replies, self.errors = {}, {}, {}
        assert self._tokens.pop() == "interface"
        self.name = self._tokens.pop()
        while self._tokens:
            keyword, name, fields = self._tokens.pop(), self._tokens.pop(), self._read_type()
            if keyword == "method":
                assert self._tokens.pop() == "->"
                self.replies[f"{self.name}.{name}"] = self._read_type()
            elif keyword == "error":
                self.errors[f"{self.name}.{name}"] = fields
            else:
                self.types[name] = fields

    def _read_type(self):
        token = self._tokens.pop()
        if token in ("?", "[]", "[string]"):
            return token, self._read_type()
        if token != "(":
            return token
        fields = {}
        while (name := self._tokens.pop()) != ")":
            if name != ",":
                assert self._tokens.pop() == ":"
                fields[name] = self._read_type()
        return fields

    def check(self, value, kind, where):
        """Returns the names of the declared types that it met."""
        if isinstance(kind, dict):
            assert type(value) is dict, f"{where} is no object"
            assert value.keys() <= kind.keys(), f"{where} has undeclared fields: {value.keys() - kind.keys()}"
            parts = [(value.get(name), inner, f"{where}.{name}") for name, inner in kind.items()]
        elif isinstance(kind, str) and kind in self.types:
            return {kind} | self.check(value, self.types[kind], where)
        elif isinstance(kind, str):
            assert type(value) in PLAIN_TYPES[kind], f"{where} is {value!r}, which is no {kind}"
            parts = []
        elif kind[0] == "?":
            parts = [] if value is None else [(value, kind[1], where)]
        else:
            assert type(value) is (list if kind[0] == "[]" else dict), f"{where} is no {kind[0]}"
            parts = [(item, kind[1], f"{where}[]") for item in (value if kind[0] == "[]" else value.values())]
        return set().union(*(self.check(*part) for part in parts))
