from trust.models.agents import Agent
from trust.models.audit import AuditEvent, AuditHead
from trust.models.base import Audited, Configured, StateMachine
from trust.models.people import Delegation, Group, Member, Role, User
from trust.models.rules import ApprovalPolicy, TrustRule
from trust.models.tokens import Token
from trust.models.workspaces import Document, Snapshot, Workspace

__all__ = [
    "Agent",
    "ApprovalPolicy",
    "AuditEvent",
    "AuditHead",
    "Audited",
    "Configured",
    "Delegation",
    "Document",
    "Group",
    "Member",
    "Role",
    "Snapshot",
    "StateMachine",
    "Token",
    "TrustRule",
    "User",
    "Workspace",
]
