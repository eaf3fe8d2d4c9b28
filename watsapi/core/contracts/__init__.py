"""What users' policies derive from, and what they see."""
