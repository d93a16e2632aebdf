package rest

import (
	"strings"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/web"
)

// Metrics returns the function that reports a driver's metrics, for web.Config. No label names a job or an
// executor, so the number of series does not grow.
func Metrics(store *status.Store) func(web.Samples) error {
	return func(s web.Samples) error {
		app := store.Application()
		s.Gauge("vonk_driver_info", "The application, in labels.", 1, "id", app.ID, "name", strings.ToValidUTF8(app.Name, "?"))
		for name, c := range map[string]status.Counts{"jobs": app.Jobs, "stages": app.Stages, "tasks": app.Tasks} {
			s.Gauge("vonk_driver_"+name+"_running", "Attempts at "+name+" that have not ended.", float64(c.Running))
			results := map[string]int{"succeeded": c.Succeeded, "failed": c.Failed}
			if name == "tasks" {
				results["killed"] = c.Killed
			}
			for result, n := range results {
				s.Counter("vonk_driver_"+name+"_total", "Attempts at "+name+" that have ended.", float64(n), "result", result)
			}
		}
		m := app.Metrics
		for name, sum := range map[string]float64{
			"run_seconds": m.RunTime.Seconds(), "fetch_wait_seconds": m.FetchWait.Seconds(), "spill_bytes": float64(m.SpillBytes),
			"input_bytes": float64(m.InputBytes), "input_records": float64(m.InputRecords),
			"output_bytes": float64(m.OutputBytes), "output_records": float64(m.OutputRecords),
			"shuffle_read_bytes": float64(m.ShuffleReadBytes), "shuffle_read_records": float64(m.ShuffleReadRecords),
			"shuffle_write_bytes": float64(m.ShuffleWriteBytes), "shuffle_write_records": float64(m.ShuffleWriteRecords),
		} {
			s.Counter("vonk_driver_task_"+name+"_total", "The sum over the tasks that have ended.", sum)
		}
		live, _ := status.SumExecutors(store.Executors())
		s.Gauge("vonk_driver_executors", "Registered executors.", float64(live.Count))
		s.Gauge("vonk_driver_cores", "Cores of the registered executors.", float64(live.Cores))
		for medium, bytes := range map[string]int64{"memory": live.Cached.Memory, "disk": live.Cached.Disk} {
			s.Gauge("vonk_driver_cached_bytes", "The size of cached partitions.", float64(bytes), "medium", medium)
		}
		s.Counter("vonk_driver_dropped_events_total", "Events that these figures lack.", float64(app.DroppedEvents))
		return nil
	}
}
