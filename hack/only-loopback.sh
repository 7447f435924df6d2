#!/bin/sh
# Runs a command in a network namespace of its own, from which it can reach nothing but itself.
exec unshare --net --map-root-user sh -c 'ip link set lo up && exec "$@"' sh "$@"
