#!/usr/bin/env bash
# The PE that owns the last tile of A thinks that it need not take part in that broadcast.
# The one argument is wse2, the default, or wse3.
set -e
cd "$(dirname "$0")"

cslc layout.csl --arch="${1:-wse2}" --fabric-dims=10,5 --fabric-offsets=4,1 --params=side:3,tile:4 \
  --memcpy --channels=1 -o out
cs_python ../run.py --name out
