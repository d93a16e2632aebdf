package cluster_test

import (
	"os"
	"path/filepath"
	"syscall"
)

// The worker ends before the map stage does, so the reducers can find its output only in the bucket.
func drainsToABucket(s sandbox, server s3Server) {
	for _, service := range []string{"false", "true"} {
		c := s.cluster(0)
		leaving := c.addWorker("--drain-timeout", (2 * patience).String())
		job := c.gatedCountWith([]string{"-linger"}, "--conf", "storage.decommission.fallbackStorage.path=s3://data/fallback", "--conf", "shuffle.service.enabled="+service)
		job.waitingAt("map", 1)
		leaving.signal(syscall.SIGTERM)
		job.await("ExecutorDecommissioned")
		job.open("map")
		job.await("TaskEnd")
		check(s.t, os.Remove(filepath.Join(job.gates, "map")))
		c.addWorker() // with the shuffle service, its executor carries out the move
		leaving.succeeds()
		if len(server.keys(s.t, "fallback/")) == 0 {
			s.t.Error("the worker has drained, and the bucket is empty")
		}
		job.open("end")
		job.finishes()
		if launched := len(job.events("TaskStart")); launched != 12 {
			s.t.Errorf("%d tasks were launched for two stages of six", launched)
		}
		wantSame(s.t, server.keys(s.t, "fallback/"), nil)
	}
}
