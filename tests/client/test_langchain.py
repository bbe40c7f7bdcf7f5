"""What only LangChain has: a bare `ToolNode`, injected arguments, commands, and the async path."""

import asyncio
from importlib.util import find_spec
from typing import Annotated

from countersign_client.testing import FakeCountersign, approve, edit, leave_pending
from pydantic import AfterValidator

from tests.client.support import program_for

if find_spec("langchain"):
    from countersign_client.langchain import CountersignMiddleware, aresume, request_approval_tools
    from langchain.agents import create_agent
    from langchain.tools import ToolRuntime, tool
    from langchain_core.messages import AIMessage, ToolMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command

THREAD = {"configurable": {"thread_id": "1"}}


def test_a_bare_tool_node_is_gated_awaited_with_injected_arguments_left_off_the_card():
    program_for("langchain")

    @tool
    async def pay(cents: Annotated[int, AfterValidator(abs)], runtime: ToolRuntime) -> Command:
        """Pay."""
        return Command(update={"messages": [ToolMessage(f"paid {cents}", tool_call_id=runtime.tool_call_id)]})

    async def work(gate):
        node = ToolNode([pay], awrap_tool_call=CountersignMiddleware(gate).awrap_tool_call)
        graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile(InMemorySaver())
        asking = AIMessage("", tool_calls=[{"id": "a", "name": "pay", "args": {"cents": -500}}])
        paused = await graph.ainvoke({"messages": [asking]}, THREAD)
        assert gate.asked[0].input == {"cents": 500}
        gate.answer(gate.asked[0], edit(cents=50))
        return await graph.ainvoke(await aresume(gate, paused["__interrupt__"]), THREAD)

    gate = FakeCountersign(leave_pending())
    assert asyncio.run(work(gate))["messages"][-1].content.startswith("paid 50\n\nA reviewer edited")
    assert gate.asked[0].execution.result == "paid 50"


def test_a_model_that_reuses_a_call_id_in_a_later_message_is_asked_about_again():
    model = program_for("langchain").model_for(lambda told: [["call_0", "ping", {}]] if len(told) < 2 else [])

    @tool
    def ping() -> str:
        """Ping."""
        return "pong"

    gate = FakeCountersign(approve(), approve())
    create_agent(model, [ping], middleware=[CountersignMiddleware(gate)]).invoke({"messages": ["Go."]})
    assert [item.execution.status for item in gate.asked] == ["done", "done"]


def test_the_model_sees_when_to_ask_and_none_of_the_settings_as_arguments():
    program_for("langchain")
    (asking,) = request_approval_tools(FakeCountersign())
    assert "When to ask: Before you spend money" in asking.description
    assert list(asking.tool_call_schema.model_fields) == ["title", "summary", "details"]
