"""The parts of `speed.py`.

A part is a title, its columns, and a function of the inputs that yields a row at a time: the work, what it is
done on, and a function that measures it and returns the cells by column.
"""
