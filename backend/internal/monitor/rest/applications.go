package rest

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

type applicationInfo struct {
	ID       string        `json:"id"`
	Name     string        `json:"name"`
	Attempts []attemptInfo `json:"attempts"`
}

type attemptInfo struct {
	StartTime        string `json:"startTime"`
	EndTime          string `json:"endTime"`
	LastUpdated      string `json:"lastUpdated"`
	Duration         int64  `json:"duration"`
	SparkUser        string `json:"sparkUser"`
	Completed        bool   `json:"completed"`
	StartTimeEpoch   int64  `json:"startTimeEpoch"`
	EndTimeEpoch     int64  `json:"endTimeEpoch"`
	LastUpdatedEpoch int64  `json:"lastUpdatedEpoch"`
	// Spark has neither of these.
	Outcome status.State `json:"outcome,omitempty"`
	Error   string       `json:"error,omitempty"`
}

func newApplicationInfo(a status.Application) applicationInfo {
	end := time.UnixMilli(-1) // Spark's value for an application that has not ended
	if a.Ended {
		end = a.End
	}
	return applicationInfo{a.ID, a.Name, []attemptInfo{{
		StartTime: formatDate(a.Start), EndTime: formatDate(end), LastUpdated: formatDate(a.Now), Duration: a.Duration.Milliseconds(), SparkUser: a.User, Completed: a.Ended,
		StartTimeEpoch: a.Start.UnixMilli(), EndTimeEpoch: end.UnixMilli(), LastUpdatedEpoch: a.Now.UnixMilli(), Outcome: a.Outcome, Error: a.Error,
	}}}
}

func (q *request) applications(source Source) []status.Application {
	apps, err := source.Applications()
	if err != nil {
		q.refuse(http.StatusInternalServerError, "%v", err)
	}
	return apps
}

func listApplications(q *request, source Source) []applicationInfo {
	wanted, limit := q.filter("status", "COMPLETED", "RUNNING"), q.number("limit", math.MaxInt32)
	minStart, maxStart, minEnd, maxEnd := q.time("minDate"), q.time("maxDate"), q.time("minEndDate"), q.time("maxEndDate")
	within := func(t, least, most time.Time) bool {
		t = t.Truncate(time.Millisecond) // as it is shown
		return !t.Before(least) && (most.IsZero() || !t.After(most))
	}
	apps := slices.DeleteFunc(q.applications(source), func(a status.Application) bool {
		if !within(a.Start, minStart, maxStart) {
			return true
		} else if a.Ended {
			return !wanted("COMPLETED") || !within(a.End, minEnd, maxEnd)
		}
		return !wanted("RUNNING") || !within(time.Now(), time.Time{}, maxEnd)
	})
	return mapSlice(apps[:min(max(limit, 0), len(apps))], newApplicationInfo)
}

func oneApplication(q *request, source Source) applicationInfo {
	for _, a := range q.applications(source) {
		if a.ID == q.PathValue("app") {
			return newApplicationInfo(a)
		}
	}
	if store, err := source.Store(q.PathValue("app")); err == nil { // a source may know other names for an application
		return newApplicationInfo(store.Application())
	}
	q.refuse(http.StatusNotFound, "unknown app: %s", q.PathValue("app"))
	return applicationInfo{}
}

type environmentInfo struct {
	Runtime struct {
		GoVersion string `json:"goVersion"`
	} `json:"runtime"`
	SparkProperties [][2]string `json:"sparkProperties"`
	// Vonk has none of these.
	HadoopProperties  [0]struct{} `json:"hadoopProperties"`
	SystemProperties  [0]struct{} `json:"systemProperties"`
	MetricsProperties [0]struct{} `json:"metricsProperties"`
	ClasspathEntries  [0]struct{} `json:"classpathEntries"`
	ResourceProfiles  [0]struct{} `json:"resourceProfiles"`
}

// describeEnvironment gives each setting the prefix "spark.", which Vonk accepts but does not store.
func describeEnvironment(_ *request, store *status.Store) (info environmentInfo) {
	app := store.Application()
	settings := append([]eventlog.Setting{{Key: "app.id", Value: app.ID}}, app.Settings...)
	slices.SortFunc(settings, func(a, b eventlog.Setting) int { return cmp.Compare(a.Key, b.Key) })
	info.Runtime.GoVersion = app.GoVersion
	info.SparkProperties = mapSlice(settings, func(s eventlog.Setting) [2]string { return [2]string{"spark." + s.Key, s.Value} })
	return info
}
