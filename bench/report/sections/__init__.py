"""The report's sections. Each is a function that yields paragraphs, tables and figures."""
