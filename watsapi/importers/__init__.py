"""Other tools' files and logs, turned into scenarios and results."""
