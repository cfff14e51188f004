#!/usr/bin/env bash
# Each receiver expects one message more than its neighbor sends.
# The one argument is wse2, the default, or wse3.
set -e
cd "$(dirname "$0")"

cslc layout.csl --arch="${1:-wse2}" --fabric-dims=10,3 --fabric-offsets=4,1 --params=width:3,length:6 \
  --memcpy --channels=1 -o out
cs_python ../run.py --name out
