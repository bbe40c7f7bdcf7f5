"""Declared actions, connectors, webhooks and sources, as workspace files and the admin give them."""

from typing import Annotated, Any, Literal

import httpx2
from pydantic import AfterValidator, BeforeValidator, Field

from trust.json_schema import UserSchema
from trust.specs import ActionId, Name, Path, Slug, Spec, Switch, one_or_many


def _web_address(text: str) -> str:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL as error:
        raise ValueError(f"is not a web address ({error})") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("must begin with https:// or http://")
    if url.userinfo:
        raise ValueError("must not hold a password; name a `secret` instead")
    if "{{" in text:
        raise ValueError("cannot hold a {{reference}}: no input may choose where a call goes")
    return text


def _upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


Address = Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]
SecretName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]*$", max_length=100), AfterValidator(str.upper)]


class HttpTarget(Spec):
    method: Annotated[Literal["POST", "PUT", "PATCH", "DELETE"], BeforeValidator(_upper)] = "POST"
    url: Address
    secret: SecretName = ""
    timeout_seconds: Annotated[float, Field(gt=0, le=60)] = 30


class DeclaredAction(Spec):
    action_id: ActionId = Field(alias="id")
    name: Name = ""
    description: str = ""
    external: Switch = True
    approval_required: Switch = False
    repeatable: Switch = False
    summary: Annotated[str, Field(max_length=500)] = ""
    input_schema: UserSchema = {}
    sensitive: Annotated[list[Path], BeforeValidator(one_or_many)] = []
    cost_field: Path | Literal[""] = ""
    http: HttpTarget | None = None


class ConnectorOptions(Spec):
    secret: SecretName = ""
    signing_secret: SecretName = ""  # Slack signs its requests with this
    transport: Literal["api", "smtp"] = "api"
    base_url: Address | None = None


class DeclaredConnector(Spec):
    name: Slug
    options: ConnectorOptions = ConnectorOptions()


class DeclaredWebhook(Spec):
    url: Address
    secret: Annotated[SecretName, Field(min_length=1)]
    events: Annotated[list[Name], BeforeValidator(one_or_many)] = ["*"]
    agent: Slug | Literal[""] = ""
    enabled: Switch = True


class DeclaredSource(Spec):
    gating_keys = ()

    slug: Slug
    name: Name = ""
    kind: Name
    config: dict[str, Any] = {}
