"""`SdkLayout`: a program that the host lays out in Python, in place of a `layout` block and memcpy."""
