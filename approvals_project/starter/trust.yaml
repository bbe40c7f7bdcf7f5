# yaml-language-server: $schema=.schemas/trust.json
rules:
  # Small refunds that the agent is sure of go through unattended.
  - action: billing.refund
    agent: support-bot
    enabled: true
    autoApproveAbove: 0.95
    condition: {field: amount, operator: lte, value: 50}
    limits: # so that a large refund cannot pass as many small ones
      - {sum: amount, max: 150, perHours: 24, by: customer}
      - {sum: amount, max: 2000, perHours: 24}
    # sampleRate: 0.05 # a person checks one in twenty anyway, and a rejection suspends the rule
