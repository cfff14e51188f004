"""The compute engine of a Tensix core: unpacker, matrix unit, vector unit, Dst and packer."""
