"""Exact, fast decision trees and forests that you can read, defend and ship."""
