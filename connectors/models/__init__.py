from connectors.models.consent import Connection, ConsentRequest, Plugin
from connectors.models.declared import ActionDefinition, Connector, Source, SourceCursor, Webhook
from connectors.models.executions import Execution

__all__ = [
    "ActionDefinition",
    "Connection",
    "Connector",
    "ConsentRequest",
    "Execution",
    "Plugin",
    "Source",
    "SourceCursor",
    "Webhook",
]
