"""Gates the tools of a Pydantic AI agent. A call that must wait is a deferred tool request."""

import json
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from pydantic_ai import ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext, Tool, ToolReturn
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from countersign_client import toolcalls
from countersign_client.client import Gate
from countersign_client.edits import changes, check_faithful, problems, with_defaults
from countersign_client.errors import CountersignError, Pending, UnusableEdit
from countersign_client.releasing import Report
from countersign_client.requesting import ApprovalTool, RequestApproval
from countersign_client.shapes import Item, Pause
from countersign_client.values import JSONObject, shown
from countersign_client.wire import Steps

__all__ = ["CountersignCapability", "aresume", "request_approval_tools", "resume", "waiting_on"]


@dataclass
class CountersignCapability(AbstractCapability[Any]):
    """Gates every tool but those in `skip`. A tool's action id is its name, unless `actions` gives another."""

    gate: Gate
    _: KW_ONLY
    actions: Mapping[str, str] = field(default_factory=dict)
    skip: Collection[str] = ()
    on_behalf_of: Callable[[RunContext[Any]], str | None] | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # it holds a token, so it has no place in an agent's spec file

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        if toolcalls.is_exempt(tool_def.name, tool_def.metadata, skip=self.skip):
            return await handler(args)
        proposed = shown(args)
        if proposed == args:  # plain JSON may come from a tool with only a schema, whose defaults are not in yet
            args = proposed = with_defaults(tool_def.parameters_json_schema, proposed)

        def run(item: Item) -> Awaitable[Any]:
            return handler(_approved(ctx, tool_def.name, args, proposed, item.input))

        steps = toolcalls.gate_call(
            self.gate.api,
            action_id=self.actions.get(tool_def.name) or toolcalls.action_for(tool_def.name),
            input=proposed,
            key=_key(ctx),
            run=run,
            report=lambda value: Report(value.return_value if isinstance(value, ToolReturn) else value),
            on_behalf_of=self.on_behalf_of(ctx) if self.on_behalf_of else None,
        )
        try:
            done = await self.gate.wire.aperform(steps)
        except Pending as pending:
            raise ApprovalRequired(toolcalls.marker(pending.item)) from None
        except CountersignError as error:
            raise ToolFailed(toolcalls.explain(error)) from None
        if not (note := toolcalls.note_on(done.item)):
            return done.value
        if isinstance(done.value, ToolReturn):
            return replace(done.value, return_value={"result": done.value.return_value, "note": note})
        return {"result": done.value, "note": note}


def _approved(
    ctx: RunContext[Any], name: str, args: dict[str, Any], proposed: JSONObject, approved: JSONObject
) -> dict[str, Any]:
    if not (changed := changes(proposed, approved)):
        return args
    if ctx.tool_manager is None or ctx.tool_manager.tools is None:
        raise UnusableEdit("The tool's schema is not at hand here, so the edit cannot be checked.")
    validator = ctx.tool_manager.tools[name].args_validator
    try:
        parsed = validator.validate_json(json.dumps(proposed | changed), context=ctx.validation_context)
    except ValueError as error:
        raise UnusableEdit(f"The approved input does not fit the tool: {problems(error)}") from error
    edited = args | {key: parsed[key] for key in changed if key in parsed}
    check_faithful(shown(edited), proposed=proposed, approved=approved)
    return edited


def _key(ctx: RunContext[Any]) -> str:
    """Some models number their calls afresh in each response, so the response's time is part of the key."""
    asking = [
        message.timestamp.timestamp()
        for message in ctx.messages
        if message.kind == "response" and any(call.tool_call_id == ctx.tool_call_id for call in message.tool_calls)
    ]
    return toolcalls.key_for(asking[-1:], ctx.tool_call_id)


def request_approval_tools(gate: Gate, settings: RequestApproval | None = None) -> list[Tool[Any]]:
    return [_tool(gate, each) for each in (settings or RequestApproval()).tools()]


def _tool(gate: Gate, tool: ApprovalTool) -> Tool[Any]:
    async def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
        try:
            return await gate.wire.aperform(tool.call(gate.api, arguments, key=_key(ctx)))
        except Pending as pending:
            raise ApprovalRequired(toolcalls.marker(pending.item)) from None

    made = Tool[Any].from_schema(call, tool.name, tool.description, tool.arguments.model_json_schema(), takes_ctx=True)
    made.metadata = toolcalls.own_metadata()
    return made


def waiting_on(requests: DeferredToolRequests) -> dict[str, Pause]:
    """Countersign's items among a run's deferred requests, by tool call id."""
    return {call_id: pause for call_id, value in requests.metadata.items() if (pause := toolcalls.marked(value))}


def resume(gate: Gate, requests: DeferredToolRequests, *, wait: float | None = None) -> DeferredToolResults:
    """Wait for the decisions, and give the results that wake the agent. Raises `Pending` or `Expired`."""
    return gate.wire.perform(_resume(gate, requests, wait))


async def aresume(gate: Gate, requests: DeferredToolRequests, *, wait: float | None = None) -> DeferredToolResults:
    return await gate.wire.aperform(_resume(gate, requests, wait))


def _resume(gate: Gate, requests: DeferredToolRequests, wait: float | None) -> Steps[DeferredToolResults]:
    pauses = waiting_on(requests)
    yield from toolcalls.answered(gate.api, pauses, wait=wait)
    # Pydantic AI wants a result for each. This only lets a call reach the gate again, where an open one pauses.
    return DeferredToolResults(approvals=dict.fromkeys(pauses, True))
