#!/usr/bin/env bash
# Every PE sums all the values, so the total is 126. Run it with --expect total=../total.npy.
# The one argument is wse2, the default, or wse3.
set -e
cd "$(dirname "$0")"

cslc layout.csl --arch="${1:-wse2}" --fabric-dims=10,3 --fabric-offsets=4,1 --params=width:3,length:6 \
  --memcpy --channels=1 -o out
cs_python run.py --name out
