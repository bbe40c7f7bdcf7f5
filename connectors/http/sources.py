from connectors import outbound
from connectors.credentials import secret
from connectors.failures import Failed
from connectors.sources import Fetch, Fetched, source_kind
from connectors.specs import Address, SecretName
from trust import jsondata
from trust.masking import scrubbed
from trust.specs import Path, Spec


class HttpSource(Spec):
    url: Address
    secret: SecretName = ""
    path: Path | None = None  # keep only this part of the answer


@source_kind("http", config=HttpSource)
def fetch_json(fetch: Fetch) -> Fetched:
    config: HttpSource = fetch.config
    token = secret(config.secret) if config.secret else ""
    headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    response = outbound.send("GET", config.url, headers=headers, timeout=15)
    if not response.is_success:
        raise Failed(f"{response.url.host} answered {response.status_code}.")
    data = scrubbed(jsondata.parse(response.content), [token] if token else [])
    if config.path and (data := jsondata.lookup(data, config.path)) is jsondata.MISSING:
        raise Failed(f"The answer has nothing at {config.path}.")
    return Fetched(data)
