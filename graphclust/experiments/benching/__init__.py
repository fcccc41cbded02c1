"""`bench`: methods × datasets × seeds."""
