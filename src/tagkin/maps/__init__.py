"""The keyword map: its data model, and its renderers for images, HTML, GraphML and text.

Keywords are placed by t-SNE, moved apart until no labels overlap, and colored by up to 20 Ward
clusters. The page holds thumbnails and file names, but no directory or metadata; beyond 1,000
keywords, each gets fewer than four. A heat map of over 300 keywords labels the most frequent of
each run of rows. In the keyword list, a group is named after its three most frequent keywords and
is in square brackets, Lightroom's mark for a keyword that is not exported.
"""

from tagkin.maps.model import Cluster, KeywordMap, MapPoint

__all__ = ["Cluster", "KeywordMap", "MapPoint"]
