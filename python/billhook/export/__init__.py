"""A fitted tree as text, rules, JSON, Graphviz and SQL.

`conditions` says what a path allows in one column, `outline` walks a tree with them, and `outcomes`
says what nodes predict. Each format, and the `plot` package, is a rendering of those three.
"""
