"""Every status that a row of the gradebook can have. The instructors' guide explains them."""

# What the student is told. No sentence names a file, whose name may be that of another student.
TOLD = {
    "missing": "No file was found.",
    "late": "It was handed in after the deadline.",
    "blank": "Nothing was filled in.",
    "wrong file type": "The file is not a notebook. Hand in the .ipynb file itself.",
    "corrupt": "The file could not be opened as a notebook.",
    "too large": "The file is too large to be run.",
    "wrong homework": "The notebook belongs to another homework.",
    "unknown format": "The notebook comes from another version of the course.",
    "duplicate": "There was more than one notebook, and the latest usable one was marked.",
    "not own notebook": "This is not the notebook that you were given. It was marked with your data.",
    "data changed": "It was marked with other data than you were given. Ask your instructor.",
}
# These are told with their details, which come from running her own cells.
FROM_HER_CELLS = {"cell errors", "timed out", "out of memory", "too much output", "too many processes", "kernel died"}
# Until the instructor has dealt with one of these, no mark and no page goes out.
HELD = {"unclear owner", "odd mark", "answer changed", "old total", "could not start"}
FOR_THE_INSTRUCTOR = {"renamed", "not on roster", "unknown student", "other edition", "solution", "model answers"}
