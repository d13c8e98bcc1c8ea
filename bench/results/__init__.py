"""Typed reads of the warehouse, for the report, the export, the Python API and the commands.

Each read is a function that returns frozen dataclasses, called records. No later layer holds SQL.
"""
