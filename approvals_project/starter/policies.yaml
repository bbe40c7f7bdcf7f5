# yaml-language-server: $schema=.schemas/policies.json
policies:
  - name: large-refunds
    trigger: billing.refund
    condition: {field: amount, operator: gt, value: 500}
    requiredApprover: finance # countersign user add EMAIL --group finance
    expiryHours: 48
    onExpire: reject
