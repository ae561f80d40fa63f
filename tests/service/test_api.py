"""The command line reads JSON as if it were the operations' models, so the two must agree."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated, get_args, get_origin, get_type_hints

import pytest
from pydantic import BaseModel

from turfwatch.cli.main import COMMANDS
from turfwatch.schemas.fields import Instant
from turfwatch.schemas.times import SECOND
from turfwatch.service import api
from turfwatch.service.core import operations
from turfwatch.service.endpoint import TIME_FIELDS, Endpoint, JsonObject


@pytest.fixture(scope="module")
def answers():
    """Each endpoint with its declared type, which the module itself never imports."""
    names = {"__package__": api.__package__}
    exec(Path(api.__file__).read_text().replace("if TYPE_CHECKING:", "if True:"), names)
    return {getattr(api, name): get_args(hint)[0] for name, hint in get_type_hints(api, names).items()}


def fields_under(hint, within=()):
    """The name and type of every field of every model in a type."""
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        if hint in within:
            return
        hints = get_type_hints(hint, include_extras=True)
        for name in hint.model_fields:
            yield name, hints[name]
            yield from fields_under(hints[name], (*within, hint))
    elif get_origin(hint) is not Annotated:
        for part in get_args(hint):
            yield from fields_under(part, within)


def test_each_endpoint_declares_what_its_operation_returns(answers):
    returned = {one: get_type_hints(operations()[one.method, one.name].run)["return"] for one in answers}

    assert answers == returned


def test_the_time_fields_are_those_of_the_models(answers):
    fields = [field for hint in answers.values() for field in fields_under(hint)]
    times = {name for name, hint in fields if hint in (Instant, Instant | None)}
    others = {name for name, hint in fields if hint not in (Instant, Instant | None)}

    assert times == TIME_FIELDS
    assert not others & TIME_FIELDS


def test_no_field_is_hidden_by_a_method_of_dict(answers):
    names = {name for hint in answers.values() for name, _ in fields_under(hint)}

    assert not names & set(dir(JsonObject))


def test_an_answer_is_read_by_attribute_and_prints_as_it_came():
    sent = [{"at": "1970-01-01T00:00:02Z", "until": None, "ruling": {"holder": "ada"}}]
    (row,) = answer = Endpoint("rows").read(sent)

    assert (row.at, row.until, row.ruling.holder) == (2 * SECOND, None, "ada")
    assert json.dumps(answer) == json.dumps(sent)
    with pytest.raises(AttributeError, match="no field 'label'"):
        _ = row.label


def test_no_command_imports_the_models_before_it_runs():
    modules = {target.split(":")[0] for section in COMMANDS.values() for _, target, _ in section}
    imports = ", ".join(f"turfwatch.cli.{name}" for name in modules)
    script = f"import sys, {imports}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert not {"pydantic", "duckdb", "turfwatch.analysis"} & set(loaded.stdout.split())
