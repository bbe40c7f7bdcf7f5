#!/usr/bin/env python
from approvals_project.cli import main

if __name__ == "__main__":
    main()
