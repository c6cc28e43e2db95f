"""Pages that open offline: a report for each result, their index, and the review page."""
