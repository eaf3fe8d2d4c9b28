"""The JSON Schema from which editors complete and check scenario files."""

import json

from pydantic.json_schema import models_json_schema

from watsapi.kinds import KINDS


def json_schema() -> str:
    references, schema = models_json_schema([(k.schema, "validation") for k in KINDS.values()])
    for name, table in schema["$defs"].items():
        if name.endswith("Sweep"):  # Any dotted key can be swept.
            del table["properties"]["keys"], table["additionalProperties"]
        if name.endswith("Scenario"):  # `name` defaults to that of the file.
            table["required"].remove("name")
        if "workloads" in table.get("properties", {}):  # Either table will do.
            table["required"].remove("workload")
            table["anyOf"] = [{"required": ["workload"]}, {"required": ["workloads"]}]
    schema |= {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Watsapi scenario",
        "if": {"properties": {"kind": {"const": "fog"}}, "required": ["kind"]},
        "then": references[KINDS["fog"].schema, "validation"],
        "else": references[KINDS["tasks"].schema, "validation"],
    }
    return json.dumps(schema, indent=2) + "\n"
