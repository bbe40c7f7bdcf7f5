from collections.abc import Mapping
from typing import Any

from django import forms

from reviews.card_fields import properties_of
from reviews.schema_forms import SchemaForm
from trust.interpolation import placeholders
from trust.json_schema import with_defaults
from trust.jsondata import JSONObject
from workflows.definitions import Definition, ScheduleTrigger


class CancelForm(forms.Form):
    reason = forms.CharField(
        label="Reason (optional)",
        required=False,
        max_length=2000,
        help_text="Its open item is closed. A call that has already been made cannot be recalled.",
    )


def start_form(definition: Definition, data: Mapping[str, Any] | None) -> SchemaForm:
    """A scheduled workflow's form starts from the input that its schedule would give."""
    schema = definition.input_schema
    if not properties_of(schema):
        schema = schema | {"properties": _inputs_read_by(definition)}
    given = definition.trigger.input if isinstance(definition.trigger, ScheduleTrigger) else {}
    form = SchemaForm(data, schema=schema, value=with_defaults(schema, given))
    for name, slot in form.slots.items():
        if not slot.required:
            form.fields[name].label = f"{slot.label} (optional)"
    return form


def _inputs_read_by(definition: Definition) -> JSONObject:
    """Where no schema names the inputs, the steps do. What a condition compares with a number is asked for as one."""
    kinds = {path: "string" for _, path in placeholders(definition.stored()["steps"])}
    kinds |= dict.fromkeys((f"input.{key}" for key in definition.input_schema.get("required", [])), "string")
    for step in definition.steps:
        kinds |= _compared(step.when.model_dump(mode="json", exclude_defaults=True)) if step.when else {}
    schema: JSONObject = {}
    for path, kind in sorted(kinds.items()):
        root, *keys = path.split(".")
        if root == "input" and keys:
            part = schema
            for key in keys:
                part["type"] = "object"
                part = part.setdefault("properties", {}).setdefault(key, {"type": kind})
    return properties_of(schema)


def _compared(condition: object) -> dict[str, str]:
    if isinstance(condition, dict) and "field" in condition:
        value = condition.get("value")
        sample = next(iter(value), None) if isinstance(value, list) else value
        kind = {bool: "boolean", int: "number", float: "number"}.get(type(sample), "string")
        return {condition["field"]: "string" if condition["operator"] == "exists" else kind}
    parts = condition.values() if isinstance(condition, dict) else condition if isinstance(condition, list) else []
    return {path: kind for part in parts for path, kind in _compared(part).items()}
