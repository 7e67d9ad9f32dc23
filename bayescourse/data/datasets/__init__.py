"""The data sets of the course.

All but ``advertising``, ``babyboom`` and ``nyc`` ship with the package. Those three are downloaded on first
use and checked against a hash. Four environment variables affect them:

``BAYESCOURSE_DATA``
    A folder to look in first.
``BAYESCOURSE_DATA_URL``
    The address of a folder on the web to download from, in place of the original addresses.
``BAYESCOURSE_CACHE``
    Where downloads are kept, in place of the user's cache folder.
``BAYESCOURSE_SIMULATED``
    Names, separated by commas, of the sets to replace with simulated stand-ins.
"""

from bayescourse.data.datasets.catalogue import Dataset, describe, names
from bayescourse.data.datasets.loading import load

__all__ = ["Dataset", "describe", "load", "names"]
