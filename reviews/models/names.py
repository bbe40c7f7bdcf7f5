from typing import Any

from django.db import models


class NameListField(models.JSONField):
    """Names kept on the row itself, so that filtering by them reads no other table, however long its history."""


@NameListField.register_lookup
class Overlaps(models.Lookup):
    """`approvers__overlaps={"finance", "kim@example.com"}`"""

    lookup_name = "overlaps"
    prepare_rhs = False

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} ?| %s::text[]", (*parameters, sorted(self.rhs))

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        places = ", ".join(["%s"] * len(self.rhs))
        return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value IN ({places}))", (*parameters, *self.rhs)
