# yaml-language-server: $schema=.schemas/actions.json
actions:
  # The agent runs this itself once it is approved. To have Countersign make the call, add:
  #   http: {url: 'https://billing.example/refunds', secret: BILLING}
  - id: billing.refund
    name: Refund an order
    summary: 'Refund ${{input.amount}} to {{input.customer}}'
    sensitive: [card]
    costField: amount # counts against the agent's monthly budget
    inputSchema:
      type: object
      required: [amount, customer]
      properties:
        amount: {type: number, exclusiveMinimum: 0, title: Amount (USD)}
        customer: {type: string}
        order: {type: string}
        reason: {type: string, enum: [damaged, late, duplicate, goodwill]}
        card: {type: string}

  - id: tickets.tag
    name: Tag a ticket
    external: false # nothing leaves the company, so nobody is asked
    summary: 'Tag ticket {{input.ticket}} as {{input.tag}}'
