"""The commands' reports, each one self-contained HTML file."""

from skregion.report.find import write_find_report
from skregion.report.network import write_network_report
from skregion.report.scan import Scan, write_scan_report
from skregion.report.study import Measurement, Study, count

__all__ = [
    "Measurement",
    "Scan",
    "Study",
    "count",
    "write_find_report",
    "write_network_report",
    "write_scan_report",
]
