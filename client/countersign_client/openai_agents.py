"""Gates the function tools of an OpenAI Agents agent. A call that must wait is one of the run's `interruptions`."""

import copy
import json
from abc import ABC, abstractmethod
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    RunState,
    ToolApprovalItem,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)
from agents.function_schema import function_schema
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext

from countersign_client.client import Gate
from countersign_client.edits import approved_arguments, problems, with_defaults
from countersign_client.errors import CountersignError, Expired, Pending
from countersign_client.requesting import ApprovalTool, RequestApproval
from countersign_client.shapes import Item, Pause
from countersign_client.toolcalls import action_for, answered, explain, gate_call, key_for, note_on
from countersign_client.values import JSONObject, as_text, shown, storable

__all__ = ["gated", "request_approval_tools", "resume", "waiting_on"]


class _Invoker(ABC):
    """Stands in for a tool's `on_invoke_tool`. The SDK's approval only lets a call get here: the server decides."""

    def __init__(self, gate: Gate, scope: str) -> None:
        self.gate, self.scope = gate, scope

    @abstractmethod
    async def held_by(self, arguments: str, call_id: str) -> Item | None:
        """The item that this call must wait for, if any."""

    @abstractmethod
    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any: ...

    async def needs_approval(self, context: RunContextWrapper[Any], arguments: JSONObject, call_id: str) -> bool:
        return await self.held_by(json.dumps(arguments), call_id) is not None


def _parsed(arguments: str) -> JSONObject:
    parsed = json.loads(arguments.strip() or "{}")
    if not isinstance(parsed, dict):
        raise ValueError("they must be a JSON object")
    return parsed


class _GatedTool(_Invoker):
    def __init__(self, gate: Gate, tool: FunctionTool, action_id: str, scope: str, on_behalf_of: str | None) -> None:
        super().__init__(gate, scope)
        self.tool, self.action_id, self.on_behalf_of = tool, action_id, on_behalf_of
        # The SDK turns a tool's exception into text, which would be reported as a result.
        self.raising = set_function_tool_failure_error_function(copy.copy(tool), None)
        function = getattr(tool, "__wrapped__", None)
        self.schema = function and function_schema(function, name_override=tool.name, strict_json_schema=False)

    def shown(self, given: JSONObject) -> JSONObject:
        if self.schema is None:
            return with_defaults(self.tool.params_json_schema, given)
        input: JSONObject = shown(self.schema.params_pydantic_model.model_validate_json(json.dumps(given)))
        return input

    def proposal(self, input: JSONObject) -> dict[str, Any]:
        required = self.tool.needs_approval is True
        return {"action_id": self.action_id, "input": input, "approval_required": required}

    async def held_by(self, arguments: str, call_id: str) -> Item | None:
        try:
            proposal = self.proposal(self.shown(_parsed(arguments)))
        except ValueError:
            return None  # the call itself tells the model
        key = key_for(self.scope, call_id)
        steps = self.gate.api.propose(**proposal, run_by="caller", dedup_key=key, on_behalf_of=self.on_behalf_of)
        try:
            item = await self.gate.wire.aperform(steps)
        except CountersignError as error:
            explain(error)  # raises, unless it is one that the call itself will tell the model
            return None
        return None if item.decided else item

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        try:
            given = _parsed(arguments)
            proposed = self.shown(given)
        except ValueError as error:
            return f"Not run: the arguments are not valid. {problems(error)}"

        def run(item: Item) -> Any:
            approved = approved_arguments(given=given, proposed=proposed, approved=item.input, show=self.shown)
            return self.raising.on_invoke_tool(context, json.dumps(approved))

        key = key_for(self.scope, context.tool_call_id)
        steps = gate_call(self.gate.api, **self.proposal(proposed), key=key, run=run, on_behalf_of=self.on_behalf_of)
        try:
            done = await self.gate.wire.aperform(steps)
        except Pending as pending:  # woken too early, and the SDK cannot pause a call that it has started
            return str(pending)
        except CountersignError as error:
            return explain(error)
        except Exception as error:
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self.tool, context=context, error=error
            )
            if told is None:
                raise
            return told
        return _noted(done.value, note_on(done.item))


def _noted(value: Any, note: str) -> Any:
    if not note:
        return value
    parts = value if isinstance(value, list) else [value]
    if parts and all(isinstance(part, ToolOutputText | ToolOutputImage | ToolOutputFileContent) for part in parts):
        return [*parts, ToolOutputText(text=note)]
    return f"{as_text(storable(value))}\n\n{note}"


def gated(
    gate: Gate, tool: FunctionTool, action_id: str | None = None, *, scope: str = "", on_behalf_of: str | None = None
) -> FunctionTool:
    """A copy of the tool that runs only as approved. Its action id is its name, unless another is given.

    If the model's call ids are unique only within a conversation, pass that conversation's id as `scope`.
    """
    if callable(tool.needs_approval):
        raise TypeError(f"{tool.name} has a `needs_approval` function. Write that condition as a Countersign policy.")
    invoker = _GatedTool(gate, tool, action_id or action_for(tool.qualified_name), scope, on_behalf_of)
    made = copy.copy(tool)
    made.on_invoke_tool, made.needs_approval = invoker, invoker.needs_approval
    return made


class _Request(_Invoker):
    def __init__(self, gate: Gate, tool: ApprovalTool, scope: str) -> None:
        super().__init__(gate, scope)
        self.tool = tool

    async def answer(self, arguments: str, call_id: str) -> str:
        try:
            given = _parsed(arguments)
        except ValueError as error:
            return f"Nothing was asked: the arguments are not valid. {problems(error)}"
        return await self.gate.wire.aperform(self.tool.call(self.gate.api, given, key=key_for(self.scope, call_id)))

    async def held_by(self, arguments: str, call_id: str) -> Item | None:
        try:
            await self.answer(arguments, call_id)
        except Pending as pending:
            return pending.item
        return None

    async def __call__(self, context: ToolContext[Any], arguments: str) -> str:
        try:
            return await self.answer(arguments, context.tool_call_id)
        except Pending as pending:  # woken by hand: an error is the one way left to keep the agent stopped
            raise (Expired(pending.item) if pending.item.status == "expired" else pending) from None


def request_approval_tools(
    gate: Gate, settings: RequestApproval | None = None, *, scope: str = ""
) -> list[FunctionTool]:
    invokers = [_Request(gate, tool, scope) for tool in (settings or RequestApproval()).tools()]
    return [
        FunctionTool(
            name=each.tool.name,
            description=each.tool.description,
            params_json_schema=each.tool.arguments.model_json_schema(),
            strict_json_schema=False,
            on_invoke_tool=each,
            needs_approval=each.needs_approval,
        )
        for each in invokers
    ]


async def _ours(state: RunState[Any, Any]) -> dict[ToolApprovalItem, Item | None]:
    return {
        call: await tool.on_invoke_tool.held_by(call.arguments or "", call.call_id or "")
        for call in state.get_interruptions()
        for tool in call.agent.tools
        if isinstance(tool, FunctionTool)
        and isinstance(tool.on_invoke_tool, _Invoker)
        and tool.qualified_name == call.qualified_name
    }


async def waiting_on(state: RunState[Any, Any]) -> dict[str, Pause]:
    """The items that still hold up a run, by tool call id."""
    return {call.call_id or "": item for call, item in (await _ours(state)).items() if item}


async def resume(gate: Gate, state: RunState[Any, Any], *, wait: float | None = None) -> RunState[Any, Any]:
    """Wait for the decisions, and give back the state, ready for `Runner.run`. Raises `Pending` or `Expired`."""
    calls = await _ours(state)
    free = [call for call, item in calls.items() if item is None]
    held = {call: item for call, item in calls.items() if item}
    try:
        free += await gate.wire.aperform(answered(gate.api, held, wait=wait))
    except Pending:
        if not free:
            raise
    for call in free:
        state.approve(call)
    return state
