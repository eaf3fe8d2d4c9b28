"""The actors of a fog scenario."""
