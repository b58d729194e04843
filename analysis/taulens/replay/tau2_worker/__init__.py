"""The program that runs under the user's interpreter.

It must work on Python 3.12, and import only the standard library, tau2 and tau2's dependencies.
"""
