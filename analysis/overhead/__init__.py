"""The overhead model, and its fit to makespans."""
