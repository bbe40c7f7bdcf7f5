from countersign_client.commands.cli import main

raise SystemExit(main())
