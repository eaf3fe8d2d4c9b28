"""Show a user's errors without our frames around them."""

import os
import traceback

_OUR_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep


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
