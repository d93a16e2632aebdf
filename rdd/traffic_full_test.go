//go:build scale

package rdd_test

import "testing"

func TestAtFullScaleASortOnAThousandExecutorsCostsTheDriverNoMoreForEach(t *testing.T) {
	few := sortTraffic(t, 250)
	if many := sortTraffic(t, 1000); many > few {
		t.Fatalf("the bytes for each executor rose from %d to %d", few, many)
	}
}

func TestAtFullScaleAGigabyteReaches64ExecutorsInUnderFourTransfers(t *testing.T) {
	broadcastTo64(t, 1_000_000_000)
}
