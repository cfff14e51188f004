"""Number formats, layouts, work partitions, comparison and golden data. It knows no machine."""
