"""Limits on archives, folders and indexes. docs/importing.md states them."""

MB = 1024 * 1024

MAX_ARCHIVE_DEPTH = 4  # layers: a .tar.gz is two
# An archive, with all that is nested in it, may yield this much plus a multiple of its own size.
# Mail shrinks about fivefold; a gzip of zeros a thousandfold.
EXPANSION_ALLOWANCE = 64 * MB
MAX_EXPANSION_RATIO = 200
MAX_FOLDER_DEPTH = 64
MAX_INDEX_BYTES = 32 * MB
