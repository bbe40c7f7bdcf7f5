# yaml-language-server: $schema=.schemas/trust.json
rules:
  # Small refunds that the agent is sure of go through unattended.
  - action: billing.refund
    agent: support-bot
    enabled: true
    autoApproveAbove: 0.95
    condition: {field: amount, operator: lte, value: 50}
