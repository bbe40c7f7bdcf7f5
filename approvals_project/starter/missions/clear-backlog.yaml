# yaml-language-server: $schema=../.schemas/mission.json
slug: clear-backlog
name: Clear the ticket backlog
goal: Answer every ticket that is more than two days old.
agent: support-bot
autonomyPolicy: {level: 1}
