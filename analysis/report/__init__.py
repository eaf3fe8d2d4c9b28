"""The HTML report: its page, its sections, and their export."""
