"""What real nodes compute. These files are pushed to them, and keep to Python 3.5 syntax."""
