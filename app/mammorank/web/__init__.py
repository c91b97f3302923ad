"""The HTTP door. A route parses, calls one function, and renders."""
