"""Sites, links and nodes, and the platform XML that describes them to SimGrid."""
