#!/bin/sh
# Outlives harness by a moment, however that ends, and stops what it started.
# Each line of input lists the live process groups. $1 is a variable that all their descendants inherit,
# by which those that left their group are found.
trap '' HUP INT TERM
mark=$1
groups=
while read -r line; do groups=$line; done

marked() {
  grep -lsxzF "$mark" /proc/[0-9]*/environ | cut -d/ -f3
}

# shellcheck disable=SC2086 # Both lists are meant to be split.
signal() {
  kill -s "$1" -- $groups $left
}

left=$(marked)
[ -n "$groups$left" ] || exit 0
signal TERM
waited=0
while left=$(marked) && [ -n "$left" ] && [ $((waited += 1)) -le 60 ]; do sleep 0.05; done
signal KILL
