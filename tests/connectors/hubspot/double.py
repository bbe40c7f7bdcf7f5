"""HubSpot's CRM API on loopback, with its documented rules on properties, search and errors."""

from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.loopback import HttpServer

TOKEN = "private-app-token"
PROPERTIES = {"contacts": {"email", "phone", "firstname", "salary"}, "companies": {"name", "employees", "is_public"}}
PAGE = 3  # a server may give fewer than `limit`


def error(status, category, headers=None, **more):
    return status, {"category": category, "message": "Refused", "correlationId": "c-1", **more}, headers or {}


def modified_name(kind):
    return "lastmodifieddate" if kind == "contacts" else "hs_lastmodifieddate"


class HubSpot(HttpServer):
    """`refusals[METHOD]` answer the next such requests. `after_search` runs between the pages of a search."""

    def __init__(self):
        super().__init__()
        self.records, self.modified, self.clock = {}, {}, 1_700_000_000_000
        self.refusals, self.after_search = {"GET": [], "PATCH": [], "POST": []}, lambda: None
        self.accepts = lambda request: request.headers.get("Authorization") == f"Bearer {TOKEN}"

    @property
    def writes(self):
        return [request for request in self.requests if request.method == "PATCH"]

    def put(self, kind, *ids, **properties):
        """All of `ids` change in the same millisecond."""
        self.clock += 1
        for id in ids:
            merged = self.records.get((kind, id), {}) | properties
            self.records[kind, id] = {name: value for name, value in merged.items() if value != ""}
            self.modified[kind, id] = self.clock

    def respond(self, request):
        address = urlsplit(request.path)
        kind, id = map(unquote, address.path.removeprefix("/crm/v3/objects/").split("/"))
        if not self.accepts(request):
            return error(401, "INVALID_AUTHENTICATION")
        if self.refusals[request.method]:
            return self.refusals[request.method].pop(0)
        if kind not in PROPERTIES:
            return error(400, "VALIDATION_ERROR")
        if (request.method, id) == ("POST", "search"):
            return self._search(kind, request.json)
        if (kind, id) not in self.records:
            return error(404, "OBJECT_NOT_FOUND")
        if request.method == "GET":
            return 200, self._record(kind, id, dict(parse_qsl(address.query))["properties"].split(","))
        given = request.json["properties"]
        if not all(name in PROPERTIES[kind] and isinstance(value, str) for name, value in given.items()):
            return error(400, "VALIDATION_ERROR")
        self.put(kind, id, **given)
        return 200, self._record(kind, id, given)

    def _record(self, kind, id, names):
        at = datetime.fromtimestamp(self.modified[kind, id] / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
        values = {name: self.records[kind, id].get(name) for name in names if name in PROPERTIES[kind]}
        return {"id": id, "updatedAt": at, "properties": values | {modified_name(kind): at}}

    def _search(self, kind, search):
        (condition,), (order,) = search["filterGroups"][0]["filters"], search["sorts"]
        asked = (condition["propertyName"], condition["operator"], order["propertyName"], order["direction"])
        if asked != (modified_name(kind), "GTE", modified_name(kind), "ASCENDING") or search["limit"] > 200:
            return error(400, "VALIDATION_ERROR")
        found = sorted(
            (at, id) for (of, id), at in self.modified.items() if of == kind and at >= int(condition["value"])
        )
        start, names = int(search.get("after", 0)), search.get("properties", PROPERTIES[kind])
        page = {
            "total": len(found),
            "results": [self._record(kind, id, names) for _, id in found[start : start + PAGE]],
        }
        self.after_search()
        return 200, page | ({"paging": {"next": {"after": str(start + PAGE)}}} if start + PAGE < len(found) else {})
