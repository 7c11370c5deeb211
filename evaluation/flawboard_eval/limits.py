"""The largest inputs that are read. Each is checked before the memory is spent.

docs/reference/prediction-formats.md#limits lists them.
"""

GIB = 1 << 30

UNPACKED_BYTES = 128 * GIB  # All of an archive. MVTec AD 2's float16 maps take about 40 GB.
ENTRIES = 1_000_000  # Files in one archive or folder.
FILE_BYTES = 1 * GIB  # One file read whole: JSON, a table or an image.
JSON_RECORD_BYTES = 256 << 20  # JSON that is decoded in one piece takes about ten times its size in memory.
RECORDS = 20_000_000  # Predictions in one submission.
TABLE_BYTES = 2 * GIB  # An unpacked Parquet file.
SHEET_BYTES = 256 << 20  # An unpacked Excel workbook.
PIXELS = 1 << 28  # One image, mask or map: 16,384 × 16,384.
POLYGON_PERIMETER = 1_000_000  # Pixels, one prediction. Rasterising takes about 100 bytes per pixel of outline.
TOTAL_PERIMETER = 2_000_000_000  # Pixels, all polygons of one file: about a minute of rasterising.
LABEL_MAP_CLASSES = 255  # Background included; 255 itself means "ignore".
IOU_THRESHOLDS = 20
DEFAULT_CAP = 100  # Predictions per image and class that count, unless a track sets another number.
RESAMPLES = 100_000
