"""Which files go with a user's module."""

from pathlib import Path

import watsapi
from watsapi.inputs.imports import with_imported_packages


def test_a_module_in_the_clone_does_not_take_watsapi_along(write):
    file = write("mine.py", "import watsapi\nfrom watsapi.core import units")
    assert with_imported_packages(file, Path(watsapi.__file__).parents[1]) == [file]


def test_modules_that_import_each_other_are_each_found_once(write, tmp_path):
    files = [write("a.py", "import b, c"), write("b.py", "import a, c"), write("c.py", "import b")]
    assert with_imported_packages(files[0], tmp_path) == files
