#!/bin/sh
# Spark's GPU discovery on Heddle. CUDA numbers the devices in CUDA_VISIBLE_DEVICES from 0, so those are the addresses.
IFS=,
addresses='' n=0
for _ in ${CUDA_VISIBLE_DEVICES-}; do
  addresses="$addresses${addresses:+,}\"$n\""
  n=$((n + 1))
done
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
