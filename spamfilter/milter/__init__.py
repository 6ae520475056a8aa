"""The milter door: the protocol in which Postfix and Sendmail show mail to a filter.

The few packets that it needs are spelled here. pymilter is under the GPL. purepythonmilter has had
one release, an alpha in 2023, and turns a header's bytes that are not UTF-8 into escapes, so such
mail would score differently than at the other doors.
"""
