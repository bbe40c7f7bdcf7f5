"""Gates the tools of a LangChain agent or a LangGraph `ToolNode`. A call that must wait is an `interrupt`."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NoReturn, cast

from langchain.agents.middleware import AgentMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, Interrupt, interrupt
from pydantic import BaseModel, create_model

from countersign_client import toolcalls
from countersign_client.client import Gate
from countersign_client.edits import approved_arguments, problems, with_defaults
from countersign_client.errors import CountersignError, Pending
from countersign_client.releasing import Done, Report
from countersign_client.requesting import ApprovalTool, RequestApproval
from countersign_client.shapes import Item, Pause
from countersign_client.values import JSONObject, as_text, shown
from countersign_client.wire import Invoke, Steps

__all__ = ["CountersignMiddleware", "aresume", "request_approval_tools", "resume", "waiting_on"]

Answer = ToolMessage | Command[Any]


class CountersignMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gates every tool but those in `skip`. A tool's action id is its name, unless `actions` gives another.

    List it last, so that no other middleware can change a call after it was approved.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        actions: Mapping[str, str] | None = None,
        skip: Collection[str] = (),
        on_behalf_of: Callable[[ToolRuntime[Any, Any]], str | None] | None = None,
    ) -> None:
        self._gate, self._actions, self._on_behalf_of = gate, dict(actions or {}), on_behalf_of
        self._skip = skip

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]) -> Answer:
        return self._gate.wire.perform(self._steps(request, handler))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        return await self._gate.wire.aperform(self._steps(request, handler))

    def _steps(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Steps[Answer]:
        call, tool = request.tool_call, request.tool
        if toolcalls.is_exempt(call["name"], tool.metadata if tool else None, skip=self._skip):
            return cast(Answer, (yield Invoke(lambda: handler(request))))
        if tool is None:  # middleware further in could still supply one
            return _message(request, f"Not run: there is no tool called {call['name']}.", status="error")
        try:
            proposed = _shown(tool, call["args"])
        except ValueError as error:
            return _message(request, f"Not run: the arguments are not valid. {problems(error)}", status="error")

        def run(item: Item) -> Any:
            args = approved_arguments(
                given=call["args"], proposed=proposed, approved=item.input, show=lambda args: _shown(tool, args)
            )
            return handler(request.override(tool_call={**call, "args": args}))

        try:
            done = yield from toolcalls.gate_call(
                self._gate.api,
                action_id=self._actions.get(tool.name) or toolcalls.action_for(tool.name),
                input=proposed,
                key=_key(request.runtime),
                run=run,
                report=_report,
                on_behalf_of=self._on_behalf_of(request.runtime) if self._on_behalf_of else None,
            )
        except Pending as pending:
            _pause(pending)
        except CountersignError as error:
            return _message(request, toolcalls.explain(error), status="error")
        return cast(Answer, _answer(request, done))


def _shown(tool: BaseTool, args: JSONObject) -> JSONObject:
    schema = tool.tool_call_schema
    if isinstance(schema, dict):
        return with_defaults(schema, args)
    full = tool.get_input_schema()
    if not (issubclass(schema, BaseModel) and issubclass(full, BaseModel)):
        raise TypeError(f"{tool.name} has a pydantic 1 schema, whose values cannot be shown as they would run.")
    # Only the full schema has the tool's validators, but it also asks for the arguments that LangGraph injects.
    injected: dict[str, Any] = dict.fromkeys(full.model_fields.keys() - schema.model_fields.keys(), (Any, None))
    parsed = (create_model(full.__name__, __base__=full, **injected) if injected else full).model_validate(args)
    input: JSONObject = shown({name: value for name, value in parsed if name not in injected})
    return input


def _key(runtime: ToolRuntime[Any, Any]) -> str:
    """Some models number their calls afresh in each message, so the message's id is part of the key."""
    state, call_id = runtime.state, runtime.tool_call_id
    messages = state.get("messages", []) if isinstance(state, dict) else getattr(state, "messages", state)
    asking = [
        message.id
        for message in (messages if isinstance(messages, list) else [])
        if isinstance(message, AIMessage) and any(call["id"] == call_id for call in message.tool_calls)
    ]
    return toolcalls.key_for(runtime.config.get("configurable", {}).get("thread_id"), asking[-1:], call_id)


def _pause(pending: Pending) -> NoReturn:
    # A resume value is never a decision. `interrupt` returns each one that it has been given, and then pauses.
    while True:
        interrupt(toolcalls.marker(pending.item))


def _message(request: ToolCallRequest, content: Any, *, status: str = "success") -> ToolMessage:
    call = request.tool_call
    return ToolMessage(content=content, name=call["name"], tool_call_id=call["id"], status=status)


def _messages_in(answer: object) -> list[Any]:
    update = answer.update if isinstance(answer, Command) else None
    return list(update.get("messages", [])) if isinstance(update, dict) else [answer]


def _report(answer: Answer) -> Report:
    message = next((each for each in _messages_in(answer) if isinstance(each, ToolMessage)), None)
    if message is None:
        return Report(None)
    return Report(message.content, as_text(message.content) if message.status == "error" else None)


def _answer(request: ToolCallRequest, done: Done) -> Any:
    answer: Answer = _message(request, as_text(done.value)) if done.replayed else done.value
    if not (note := toolcalls.note_on(done.item)):
        return answer

    def noted(message: Any) -> Any:
        if not isinstance(message, ToolMessage):
            return message
        said = message.content
        content = f"{said}\n\n{note}" if isinstance(said, str) else [*said, {"type": "text", "text": note}]
        return message.model_copy(update={"content": content})

    if isinstance(answer, Command) and isinstance(answer.update, dict) and "messages" in answer.update:
        return replace(answer, update=answer.update | {"messages": list(map(noted, _messages_in(answer)))})
    return noted(answer)


def request_approval_tools(gate: Gate, settings: RequestApproval | None = None) -> list[BaseTool]:
    return [_tool(gate, each) for each in (settings or RequestApproval()).tools()]


def _tool(gate: Gate, tool: ApprovalTool) -> BaseTool:
    def steps(runtime: ToolRuntime[Any, Any], arguments: JSONObject) -> Steps[str]:
        try:
            return (yield from tool.call(gate.api, arguments, key=_key(runtime)))
        except Pending as pending:
            _pause(pending)

    def blocking(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
        return gate.wire.perform(steps(runtime, arguments))

    async def awaited(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
        return await gate.wire.aperform(steps(runtime, arguments))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.arguments,
        func=blocking,
        coroutine=awaited,
        metadata=toolcalls.own_metadata(),
    )


def waiting_on(interrupts: Iterable[Interrupt]) -> dict[str, Pause]:
    """Countersign's items among a graph's interrupts, by interrupt id."""
    return {each.id: pause for each in interrupts if (pause := toolcalls.marked(each.value))}


def resume(gate: Gate, interrupts: Iterable[Interrupt], *, wait: float | None = None) -> Command[Any]:
    """Wait for the decisions, and give the command that wakes the graph. Raises `Pending` or `Expired`."""
    return gate.wire.perform(_resume(gate, interrupts, wait))


async def aresume(gate: Gate, interrupts: Iterable[Interrupt], *, wait: float | None = None) -> Command[Any]:
    return await gate.wire.aperform(_resume(gate, interrupts, wait))


def _resume(gate: Gate, interrupts: Iterable[Interrupt], wait: float | None) -> Steps[Command[Any]]:
    if not (pauses := waiting_on(interrupts)):
        raise ValueError("None of these interrupts is Countersign's.")
    return Command(resume=dict.fromkeys((yield from toolcalls.answered(gate.api, pauses, wait=wait)), toolcalls.MARK))
