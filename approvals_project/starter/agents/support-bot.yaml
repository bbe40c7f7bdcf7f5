# yaml-language-server: $schema=../.schemas/agent.json
slug: support-bot
name: Support bot
description: Answers tickets, and refunds orders that went wrong.
autonomyLevel: 2 # a person reviews every external action that no trust rule lets through
monthlyBudgetUsd: 5000
actions: ['billing.*', 'email.send', 'tickets.*', budget_increase]
notify: [email]
