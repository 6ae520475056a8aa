"""Mail that changes folders: the owner's moves teach, and the filter's follow its verdicts."""
