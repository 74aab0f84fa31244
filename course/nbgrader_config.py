"""nbgrader's settings. Run its commands from this directory."""

from vibrolab.grading.steps import configure

c = get_config()  # noqa: F821 - nbgrader supplies it

c.CourseDirectory.course_id = "vibrolab"
# No "raise" in the stub: a fresh lab then runs from top to bottom, and each check prints its hint.
c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE"}
c.ClearSolutions.text_stub = "*Write your answer here.*"
# The timeout for one cell, in seconds. The cell is then interrupted and fails; grading continues.
c.Execute.timeout = 60
configure(c)
