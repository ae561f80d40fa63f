"""Holds a fake server's requests and replies to GitHub's OpenAPI description."""

import json
import re
from functools import cache

from jsonschema import Draft4Validator, ValidationError, validators

from support.needs import github_description

_BLANK = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


def _or_null(keyword):
    def check(validator, value, instance, schema):
        if not (instance is None and schema.get("nullable")):
            yield from Draft4Validator.VALIDATORS[keyword](validator, value, instance, schema)

    return check


_Validator = validators.extend(
    Draft4Validator, {name: _or_null(name) for name in ("type", "enum", "anyOf", "oneOf")}
)


class Description:
    def __init__(self, file):
        self._all = json.loads(file.read_bytes())
        self._validator = _Validator(self._all)

    def _follow(self, node):
        while "$ref" in node:
            _, _, group, name = node["$ref"].split("/")
            node = self._all["components"][group][name]
        return node

    def reply(self, path, query, said):
        """The 200 reply to a GET: what the fake `said`, with all else that GitHub must send. Raises on any misfit."""
        operation = self._all["paths"][path]["get"]
        parameters = {one["name"]: one for one in map(self._follow, operation["parameters"])}
        for name, value in query.items():
            assert value in self._follow(parameters[name]["schema"]).get("enum", [value]), (name, value)
        schema = self._follow(operation["responses"]["200"])["content"]["application/json"]["schema"]
        return self._checked(schema, said)

    def error(self, message):
        return self._checked({"$ref": "#/components/schemas/basic-error"}, {"message": message})

    def _checked(self, schema, said):
        self._validator.evolve(schema=schema).validate(whole := self._filled(schema, said))
        return whole

    def _filled(self, schema, said=...):
        schema = self._follow(schema)
        if said is None or (said is ... and schema.get("nullable")):
            return None
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            for choice in choices:
                try:
                    return self._checked(choice, said)
                except (KeyError, ValidationError):
                    continue
            raise KeyError(f"no shape fits {said}")
        if "allOf" in schema:
            parts = [self._follow(part) for part in schema["allOf"]]
            schema = {
                "type": "object",
                "properties": {k: v for p in parts for k, v in p["properties"].items()},
            }
        if isinstance(said, list):
            return [self._filled(schema["items"], one) for one in said]
        if isinstance(said, dict) or (said is ... and schema.get("type") == "object"):
            fields = dict.fromkeys(schema.get("required", ()), ...) | ({} if said is ... else said)
            return {name: self._filled(schema["properties"][name], one) for name, one in fields.items()}
        if said is ...:
            return schema["enum"][0] if "enum" in schema else _BLANK[schema["type"]]
        return said


def matcher(path):
    return re.compile(re.sub(r"\{\w+\}", "([^/]+)", path))


@cache
def description():
    return Description(github_description())
