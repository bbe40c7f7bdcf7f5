"""Tools with more than flat arguments: models, contexts and bare schemas."""

import asyncio
import json
from datetime import date
from importlib import import_module

import pytest
from countersign_client import UnusableEdit
from countersign_client.edits import approved_arguments, with_defaults
from countersign_client.testing import FakeCountersign, approve, edit, reject
from countersign_client.values import shown
from pydantic import BaseModel, Field

from tests.client.support import program_for


class Parcel(BaseModel):
    day: date
    express: bool = True


def once(name, arguments):
    return lambda told: [] if told else [["a", name, arguments]]


def test_pydantic_ai_edits_inside_a_tools_single_model_argument():
    program, shipped = program_for("pydantic_ai"), []

    def ship(parcel: Parcel) -> None:
        shipped.append(parcel)

    gate = FakeCountersign(edit(parcel={"day": "2031-02-03"}))
    model = program.model_for(once("ship", {"day": "2030-01-01"}))
    asyncio.run(program.Agent(model, tools=[ship], capabilities=[program.CountersignCapability(gate)]).run("Go."))
    assert gate.asked[0].original_input == {"parcel": {"day": "2030-01-01", "express": True}}
    assert shipped == [Parcel(day=date(2031, 2, 3))]


def test_openai_agents_edits_a_tool_that_takes_a_context_and_a_model():
    program, shipped = program_for("openai_agents"), []
    context_type = import_module("agents").RunContextWrapper

    @program.function_tool
    async def ship(context: context_type, parcel: Parcel) -> dict:
        shipped.append((context.context, parcel))
        return {"ok": True}

    gate = FakeCountersign(edit(parcel={"express": False}))
    model = program.model_for(once("ship", {"parcel": {"day": "2030-01-01"}}))
    agent = program.Agent(name="Shop", model=model, tools=[program.gated(gate, ship)])
    result = asyncio.run(program.Runner.run(agent, "Go.", context="shop"))
    assert shipped == [("shop", Parcel(day=date(2030, 1, 1), express=False))]
    assert json.loads(result.final_output)[0].startswith('{"ok": true}\n\nA reviewer edited')


def test_openai_agents_runs_a_bare_schema_tool_called_with_no_arguments_at_all():
    program, sdk = program_for("openai_agents"), import_module("agents")

    async def echo(context, arguments):
        return arguments

    async def work(gate):
        schema = {"type": "object", "properties": {"force": {"type": "boolean", "default": True}}}
        tool = program.gated(gate, sdk.FunctionTool("purge", "Purge.", schema, echo, strict_json_schema=False))
        agent = sdk.Agent(name="Shop", model=program.model_for(once("purge", "")), tools=[tool])
        paused = await sdk.Runner.run(agent, "Go.")  # the SDK pauses on these without asking the tool
        return await sdk.Runner.run(agent, await program.resume(gate, paused.to_state()))

    assert json.loads(asyncio.run(work(FakeCountersign(approve()))).final_output) == ['{"force": true}']


def test_a_schemas_defaults_are_filled_in_at_every_depth():
    class Order(BaseModel):
        parcels: list[Parcel]
        gift: Parcel | None = None

    given = {"parcels": [{"day": "2030-01-01"}], "gift": {"day": "2030-01-02", "express": False}}
    assert with_defaults(Order.model_json_schema(), given) == shown(Order.model_validate(given))


def test_an_edit_that_the_tool_would_silently_ignore_is_refused():
    class Mail(BaseModel):
        to: str = Field(validation_alias="recipient")

    with pytest.raises(UnusableEdit, match="approved value of: to"):
        approved_arguments(
            given={"recipient": "eve@example.org"},
            proposed={"to": "eve@example.org"},
            approved={"to": "lee@example.org"},
            show=lambda arguments: shown(Mail.model_validate(arguments)),
        )


def test_no_metadata_on_a_langchain_tool_takes_it_out_of_the_gate():
    program, gate = program_for("langchain"), FakeCountersign(reject())
    tool = import_module("langchain_core.tools").StructuredTool.from_function(
        lambda: "purged", name="purge", description="Purge.", metadata={"countersign": True}
    )
    model = program.model_for(once("purge", {}))
    agent = program.create_agent(model, [tool], middleware=[program.CountersignMiddleware(gate)])
    assert "Not run" in agent.invoke({"messages": ["Go."]})["messages"][-1].content


def test_no_metadata_on_a_pydantic_ai_tool_takes_it_out_of_the_gate():
    program, gate = program_for("pydantic_ai"), FakeCountersign(reject())
    tool = import_module("pydantic_ai").Tool(lambda: "purged", name="purge", metadata={"countersign": True})
    model = program.model_for(once("purge", {}))
    agent = program.Agent(model, tools=[tool], capabilities=[program.CountersignCapability(gate)])
    assert "Not run" in asyncio.run(agent.run("Go.")).output
