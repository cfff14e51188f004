"""Tenstorrent: Wormhole and Blackhole, and the Metalium programs that run on them."""
