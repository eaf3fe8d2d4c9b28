"""The applications that a fog scenario's users can name without defining them."""
