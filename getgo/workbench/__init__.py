"""What the commands and the MCP tools both do. Nothing here prints."""
