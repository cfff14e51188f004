"""The wafer as a host sees it: a stream of commands into the native cores and routers."""
