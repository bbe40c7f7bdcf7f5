from contextlib import contextmanager

from django.db import connection


@contextmanager
def statements():
    """The SQL that is run meanwhile. Django's own capture lacks the text of a prepared statement."""
    seen = []

    def note(execute, sql, *details):
        seen.append(sql)
        return execute(sql, *details)

    with connection.execute_wrapper(note):
        yield seen
