package main

import "testing"

func TestAWorkerOffersWhatItsCgroupLeaves(t *testing.T) {
	for _, c := range []struct{ machine, cgroup, want uint64 }{
		{64 * gib, 0, 63 * gib},
		{64 * gib, 8 * gib, 7 * gib},
		{8 * gib, 64 * gib, 7 * gib},
		{64 * gib, 3 * gib / 2, gib},
		{64 * gib, gib / 2, gib / 2},
		{gib / 2, 0, gib},
	} {
		if got := defaultMemory(c.machine, c.cgroup); got != int64(c.want) {
			t.Errorf("with %d bytes and a limit of %d, it offers %d, want %d", c.machine, c.cgroup, got, c.want)
		}
	}
}
