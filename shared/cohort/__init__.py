"""Children's measurements, from a file to what a method works on.

`read` is the way in. `formats/` turns bytes into a table of text, `columns/` finds what each column
means and reads its cells, and the outcome is a `Cohort`. `Observations` then selects and sorts the
values that one method needs. Each measure is defined once, in `measures`.
"""
