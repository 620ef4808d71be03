"""The wire contract as bare stubs. scripts/python-stubs generates them from proto/linalgd/v1."""
