"""Workspace files: read them (`yaml_reader`, `loading`), check them (`checks`) and apply them (`applying`)."""
