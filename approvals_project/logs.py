import logging
import re

# Whoever holds an answer link can use it, so its code never reaches a log.
_LINK_CODE = re.compile(r"(?<=/pause_resume/)[\w.~-]+")


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return _LINK_CODE.sub("[code]", super().format(record))
