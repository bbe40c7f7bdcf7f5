"""A function's arguments on their way to the card, and back from it."""

import copy
import inspect
import json
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from countersign_client.api import Api, Named
from countersign_client.edits import changes, check_faithful, problems
from countersign_client.errors import UnusableEdit
from countersign_client.releasing import release
from countersign_client.shapes import Item
from countersign_client.values import JSON, JSONObject, shown
from countersign_client.wire import Steps

T = TypeVar("T")

# A fixed value, or a function of the guarded function's own arguments.
PerCall: TypeAlias = Callable[..., T | None] | T | None


def _named_arguments(signature: inspect.Signature, args: Collection[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Each argument by name, defaults included. Those of `**kwargs` stand beside the rest, where a policy can look."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        more = value if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
        if twice := named.keys() & more.keys():
            raise TypeError(f"Two arguments are called {twice.pop()}, and the card could show only one.")
        named |= more
    return named


@dataclass(kw_only=True)
class Guard:
    function: Callable[..., Any]
    action_id: str
    wait: float | None
    omit: Collection[str]
    options: Mapping[str, Any]  # for `propose`

    def __post_init__(self) -> None:
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise TypeError("A generator cannot be guarded: it does its work after it has returned.")
        self.signature = inspect.signature(self.function)
        names = list(self.signature.parameters)
        if unknown := set(self.omit) - set(names):
            raise TypeError(f"`omit` names no parameter of the function: {', '.join(sorted(unknown))}")
        self.receiver = names[0] if names[:1] in (["self"], ["cls"]) else ""
        self.omit = {*self.omit, self.receiver}

    def call(self, api: Api, args: Collection[Any], kwargs: Mapping[str, Any]) -> Steps[Any]:
        # Copies, so that nothing can change an argument between the card and the call.
        values = {
            name: value if name in self.omit else self._copied(name, value)
            for name, value in _named_arguments(self.signature, args, kwargs).items()
        }
        proposed = self._shown(values)
        options = {name: each(*args, **kwargs) if callable(each) else each for name, each in self.options.items()}
        item = yield from api.propose(self.action_id, proposed, run_by="caller", **options)
        return (yield from self._release(api, item, values, proposed))

    def resume(self, api: Api, ref: Named, omitted: Mapping[str, Any]) -> Steps[Any]:
        parameters = self.signature.parameters
        values = {name: each.default for name, each in parameters.items() if name in self.omit} | dict(omitted)
        if values.keys() - set(self.omit) or any(value is inspect.Parameter.empty for value in values.values()):
            wanted = ", ".join(sorted(filter(None, self.omit))) or "it has none"
            raise TypeError(f"Give `resume` the function's omitted arguments and no others ({wanted}).")
        item = yield from api.get(ref)
        if item.action_id != self.action_id.lower():
            raise ValueError(f"Item {item.id} is about {item.action_id}, and this function is {self.action_id}.")
        return (yield from self._release(api, item, values, {}))

    def _release(self, api: Api, item: Item, values: dict[str, Any], proposed: JSONObject) -> Steps[Any]:
        done = yield from release(api, item, lambda item: self._run(values, proposed, item.input), wait=self.wait)
        if not done.replayed:
            return done.value
        try:
            return self._parsed("return", done.value)
        except ValidationError:
            return done.value

    def _run(self, values: dict[str, Any], proposed: JSONObject, approved: JSONObject) -> Any:
        changed = changes(proposed, approved)
        if hidden := changed.keys() & set(self.omit):
            raise UnusableEdit(f"An edit cannot set: {', '.join(sorted(hidden))}")
        values = dict(values)
        for name, value in changed.items():
            try:
                values[name] = self._parsed(name, value, like=values.get(name))
            except ValidationError as error:
                raise UnusableEdit(f"The approved {name} does not fit the function: {problems(error)}") from error
        would_run = proposed | self._shown({name: values[name] for name in changed})
        check_faithful(would_run, proposed=proposed, approved=approved)
        args, kwargs = self._spread(values)
        return self.function(*args, **kwargs)

    def _spread(self, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        for name, parameter in self.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                return args, kwargs | values
            value = values.pop(name) if name in values else self._removed(name)
            if parameter.kind is parameter.KEYWORD_ONLY:
                kwargs[name] = value
            else:
                args += value if parameter.kind is parameter.VAR_POSITIONAL else [value]
        if values:
            raise UnusableEdit(f"The function takes no argument called: {', '.join(values)}")
        return args, kwargs

    def _removed(self, name: str) -> Any:
        try:
            return self._parsed(name, None)
        except ValidationError as error:
            raise UnusableEdit(f"The approved input has no {name}, which the function needs.") from error

    def _parsed(self, name: str, value: JSON, *, like: object = None) -> Any:
        """JSON as the annotation's type or, with no annotation, as the type of the value that it replaces."""
        hint = self._hint(name)
        if hint is Any and value is not None and not isinstance(like, str | int | float | list | dict | None):
            hint = type(like)
        if (parameter := self.signature.parameters.get(name)) and parameter.kind is parameter.VAR_POSITIONAL:
            hint = list[hint]  # type: ignore[valid-type]
        try:
            return TypeAdapter(hint).validate_json(json.dumps(value))
        except PydanticUserError:  # a type that pydantic cannot build
            return value

    def _hint(self, name: str) -> Any:
        """One at a time, since another parameter's type may exist only for the type checker."""
        function = inspect.unwrap(self.function)
        annotation = getattr(function, "__annotations__", {}).get(name, Any)
        holder = type("Holder", (), {"__annotations__": {name: annotation}})
        module = sys.modules.get(getattr(function, "__module__", ""))
        try:
            return get_type_hints(holder, vars(module) if module else {}, include_extras=True)[name]
        except NameError:
            return Any

    def _shown(self, values: Mapping[str, Any]) -> JSONObject:
        input = {}
        for name, value in values.items():
            if name not in self.omit:
                try:
                    input[name] = shown(value)
                except ValueError as error:
                    raise _unshowable(name) from error
        return input

    def _copied(self, name: str, value: Any) -> Any:
        if hasattr(value, "__next__"):  # showing it would use it up
            raise _unshowable(name)
        try:
            return copy.deepcopy(value)
        except TypeError as error:
            raise _unshowable(name) from error


def _unshowable(name: str) -> TypeError:
    return TypeError(f"`{name}` cannot be shown to a reviewer as JSON. Pass plain data, or name it in `omit`.")
