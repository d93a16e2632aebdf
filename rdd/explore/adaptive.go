package explore

import (
	"maps"
	"math/rand/v2"
	"strings"
)

// Adapting changes partitions, and so the results of steps such as Glom and Sample. So a run is compared with
// a run without faults that has the same adaptive settings.

// adaptiveSettings make even the small input of a test meet every kind of decision.
var adaptiveSettings = map[string]string{
	"adaptive.enabled": "true",
	"adaptive.coalescePartitions.minPartitionSize":      "64",
	"adaptive.skewJoin.skewedPartitionThresholdInBytes": "64",
}

// drawsAdaptive has random numbers of its own, so it changes nothing else that a seed draws. The
// first seeds have fixed plans, and never adapt.
func drawsAdaptive(seed uint64) bool {
	const fixedSeeds = 3
	return seed > fixedSeeds && rand.New(rand.NewPCG(seed, 0xada9)).IntN(4) == 0
}

func isAdaptiveKey(key string) bool { return strings.HasPrefix(key, "adaptive.") }

func adaptivePart(settings map[string]string) map[string]string {
	part := maps.Clone(settings)
	maps.DeleteFunc(part, func(key, _ string) bool { return !isAdaptiveKey(key) })
	return part
}
