from connectors.models.declared import ActionDefinition, Connector, Source, Webhook
from connectors.models.executions import Execution

__all__ = ["ActionDefinition", "Connector", "Execution", "Source", "Webhook"]
