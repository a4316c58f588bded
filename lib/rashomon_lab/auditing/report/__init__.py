"""Show an audit to someone who has not read the paper: as a page, as text, and as files."""

from rashomon_lab.auditing.report.files import check_folder, default_folder, save
from rashomon_lab.auditing.report.page import html
from rashomon_lab.auditing.report.snippet import training_code
from rashomon_lab.auditing.report.wording import text

__all__ = ["check_folder", "default_folder", "html", "save", "text", "training_code"]
