"""Write every lab's student version to a directory: ``python course/generate.py book/labs``."""

import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat


def generate_student_notebooks(output_directory: Path) -> None:
    """Run nbgrader on a copy of the course, so that an instructor's gradebook is not modified."""
    course = Path(__file__).parent
    with tempfile.TemporaryDirectory() as temp_directory:
        (course / "source").copy_into(temp_directory)
        (course / "nbgrader_config.py").copy_into(temp_directory)
        command = [sys.executable, "-m", "nbgrader", "generate_assignment", "*", "--log-level=WARN"]
        subprocess.run(command, cwd=temp_directory, check=True)
        for path in Path(temp_directory, "release").glob("*/*.ipynb"):
            nbformat.write(nbformat.read(path, as_version=4), output_directory / path.name)


if __name__ == "__main__":
    generate_student_notebooks(Path(sys.argv[1]))
