# yaml-language-server: $schema=.schemas/workspace.json
name: Example Outfitters
expiryHours: 72 # how long an item waits for an answer; 0 is never
