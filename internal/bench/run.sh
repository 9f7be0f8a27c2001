#!/bin/sh
# Runs the benchmarks and prints, for each, how the peers compare with retrygen.
# ROUNDS is the number of samples. The rounds interleave the contenders, so that a
# busy spell on the machine does not fall on one of them.
set -eu
cd "$(dirname "$0")"
results=${RESULTS:-$(mktemp)}
: >"$results"

bench() {
	go test -C "$1" -run '^$' -bench "$3" -benchtime "$4" -timeout 30m "$2" >>"$results" || { tail -n 30 "$results"; exit 1; }
}

round=0
while [ $((round += 1)) -le "${ROUNDS:-4}" ]; do
	echo "round $round" >&2
	bench . ./callbench . 200ms
	bench . ./redisbench 'Caller|Priorities' 300ms
	bench . ./genbench 'Generate|PackageLines' 2x
	bench ../.. ./runtime/freq Quota 200ms
	bench ../.. ./runtime/internal/replay Rows 200ms
	bench ../.. ./runtime/durable/boltqueue Enqueue 500ms
	bench ../compat . Classify 50ms
done

echo "scenarios, once each" >&2
bench . ./genbench BinarySize 1x
bench . ./redisbench Fleet 1x
bench ../.. ./runtime/durable/boltqueue 'Drain|Million' 1x
bench ../.. ./runtime/status Page 5x
bench ../../contrib/riverqueue . Million 100x
bench ../.. ./runtime/internal/streamtest RetriedUpload 1x
go test -count=1 -v ./poolbench

go tool benchstat -table .name -col /impl -ignore pkg,goos,goarch,cpu "$results"
echo "The samples are in $results."
