"""The built-in methods. Each registers through the ``graphclust.methods`` entry points."""
