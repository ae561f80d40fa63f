"""A model's fields as Parquet columns."""

import pyarrow as pa
from pydantic import BaseModel

from ...schemas.events import Json

_TYPES = {
    "string": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date-time": pa.timestamp("us", "UTC"),
}


def schema_of(model: type[BaseModel]) -> pa.Schema:
    return pa.schema({name: _type(field) for name, field in model.model_json_schema()["properties"].items()})


def _type(field: Json) -> pa.DataType:
    field = next(one for one in field.get("anyOf", [field]) if one["type"] != "null")
    return pa.list_(_type(field["items"])) if "items" in field else _TYPES[field.get("format", field["type"])]
