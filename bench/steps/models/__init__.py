"""The built-in models, with a module for each family.

The catalogue takes every `Model` at the top level of a module in this package. A module imports
its library only inside functions, so that reading the catalogue stays quick.
"""
