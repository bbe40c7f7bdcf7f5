"""An item as people read and edit it, apart from any one surface."""
