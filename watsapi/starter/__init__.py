"""The files that `watsapi init` writes."""
