#!/usr/bin/env bash
# The second launch finds the descriptor where the first one left it, past the end of A.
# The one argument is wse2, the default, or wse3.
set -e
cd "$(dirname "$0")"

cslc layout.csl --arch="${1:-wse2}" --fabric-dims=9,3 --fabric-offsets=4,1 --params=M:2,N:4 \
  --memcpy --channels=1 -o out
cs_python ../run.py --name out
