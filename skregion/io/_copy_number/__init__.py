"""Tables of copy-number segments and bins."""

from skregion.io._copy_number.columns import copy_number_layout
from skregion.io._copy_number.reader import read_copy_number, read_segments
from skregion.io._copy_number.writer import call_segments, write_seg

__all__ = ["call_segments", "copy_number_layout", "read_copy_number", "read_segments", "write_seg"]
