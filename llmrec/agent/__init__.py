"""Tools for a language model, an agent that uses them, and an MCP server that offers them."""
