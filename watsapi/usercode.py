"""Load a user's Python file, and show its errors without our frames around them."""

# Workers use this for kernels, so it keeps to Python 3.5 syntax.
import os
import sys
import traceback
import zlib
from types import ModuleType

_OUR_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep


def load_file(path: str) -> ModuleType:
    """Run a file as a new module. The files beside it that it imports are read afresh too."""
    name = "watsapi_user_" + format(zlib.crc32(os.fsencode(path)), "x")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    folder, loaded, no_bytecode = os.path.dirname(path), set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # Cached bytecode misses an edit made within the same second.
    try:
        with open(path, "rb") as source:
            exec(compile(source.read(), path, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = no_bytecode
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # For imports inside its functions.
        for new in set(sys.modules) - loaded:
            if os.path.dirname(getattr(sys.modules[new], "__file__", None) or "") == folder:
                del sys.modules[new]
    return module


def is_ours(file: str) -> bool:
    return file.startswith(_OUR_FOLDER)


def user_traceback(error: BaseException) -> str:
    """Format an exception from the first frame that is not Watsapi's, or whole if all are."""
    frame = error.__traceback__
    while frame and is_ours(frame.tb_frame.f_code.co_filename):
        frame = frame.tb_next
    if frame is None and not isinstance(error, SyntaxError):
        frame = error.__traceback__
    return "".join(traceback.format_exception(type(error), error, frame)).rstrip()
