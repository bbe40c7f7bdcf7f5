"""Queries that are compiled once.

Building a wide SELECT costs the ORM several times what running it costs the database, and every proposal and
decision makes the same few. Use this for those alone: it leans on the ORM's compiler, which is not a public API.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.query import get_related_populators

M = TypeVar("M", bound=models.Model)


class Slot(models.Expression):
    """In a prepared query, where a whole number or a text will go."""

    def __init__(self, name: str) -> None:
        super().__init__(output_field=models.Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Prepared(Generic[M]):
    """`Prepared(lambda: Book.objects.filter(pk=Slot("id")))(id=7)` gives the rows, with their `select_related`."""

    def __init__(self, build: Callable[[], models.QuerySet[M]]) -> None:
        self._build = build

    @cached_property
    def _compiled(self) -> tuple[Any, ...]:
        compiler: Any = self._build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        own = [columns[index].target.attname for index in compiler.klass_info["select_fields"]]
        related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        return compiler, sql, parameters, compiler.get_converters(columns), own, related

    def __call__(self, **values: int | str) -> list[M]:
        compiler, sql, parameters, converters, own, related = self._compiled
        with connection.cursor() as cursor:
            cursor.execute(sql, [values[each.name] if isinstance(each, Slot) else each for each in parameters])
            rows = cursor.fetchall()
        found = []
        for row in compiler.apply_converters(rows, converters):
            found.append(compiler.klass_info["model"].from_db(DEFAULT_DB_ALIAS, own, row[: len(own)]))
            for populator in related:
                populator.populate(row, found[-1])
        return found

    def first(self, **values: int | str) -> M | None:
        return next(iter(self(**values)), None)
