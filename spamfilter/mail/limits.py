"""How much of one message is read. docs/importing.md gives users the main ones."""

MAX_MESSAGE_BYTES = 50 * 1024 * 1024

MAX_FIELD_BYTES = 16_384
MAX_FIELDS = 1_000
# The header blocks of all of a message's parts share this limit.
MAX_PART_HEADER_BYTES = 500_000

MAX_PARTS = 500
MAX_MIME_DEPTH = 20
# Each level of nesting searches its content for boundaries once more.
MAX_SEARCHED_BYTES = 4 * MAX_MESSAGE_BYTES
# Forwards in base64, and signed content, are copied to be read.
MAX_EMBEDDED_BYTES = MAX_MESSAGE_BYTES
MAX_SIGNATURES = 5
MAX_SIGNED_PIECES = 50_000
MAX_WRAPPERS = 3

# Text and HTML: as they come, once decoded and without long runs of blanks, and what they show.
MAX_ENCODED_BYTES = 10_000_000
MAX_SOURCE_BYTES = 2_000_000
MAX_TEXT_CHARACTERS = 200_000
MAX_CALENDAR_CHARACTERS = 100_000

# Attached files. Those of PDF and Word have further limits in files/documents.py.
MAX_FILES = 5
MAX_DOCUMENT_BYTES = 15_000_000  # of a PDF or Word file, as it is encoded
MAX_FILE_BYTES = 400_000  # that are read of any other
MAX_FILE_CHARACTERS = 3_000  # of the text of all files together

MAX_HTML_DEPTH = 400
MAX_HTML_TAGS = 20_000
# This limit covers the style sheets and the distinct style attributes together.
MAX_CSS_CHARACTERS = 100_000
MAX_SELECTOR_STEPS = 200_000  # each takes about a microsecond
MAX_CSS_VARIABLES = 100
MAX_LINKS = 500
