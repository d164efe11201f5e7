"""The playground: a page that draws and sends input, over the rest of Parqour.

The server (`server`, `hub`) holds the text and passes messages on. Whatever may take long runs in a
process of its own: `stage` solves, learns and draws, and `trainer` trains on a course.
"""
