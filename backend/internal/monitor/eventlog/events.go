package eventlog

// These events go only to the event log and the pages. The driver's actors publish all other events.
type (
	// LogStart is the first line of an event log.
	LogStart struct {
		Version int    `json:"version"`
		App     string `json:"app"`
		Master  string `json:"master"`
	}
	// ApplicationStart comes before all of the driver's events.
	ApplicationStart struct {
		ID        string `json:"id"`
		Name      string `json:"name"`
		Master    string `json:"master"`
		User      string `json:"user,omitempty"`
		GoVersion string `json:"goVersion"`
		// ExecutorMemory is in bytes.
		ExecutorMemory int64 `json:"executorMemory"`
		// Fair says that jobs share the executors by pool. Pools lists those that are defined.
		Fair     bool      `json:"fair,omitempty"`
		Pools    []Pool    `json:"pools,omitempty"`
		Settings []Setting `json:"settings"`
	}
	// AccumulatorUpdated has an accumulator's new value. It is sent after an action, and when the value is
	// read for a page.
	AccumulatorUpdated struct {
		ID   int64  `json:"id"`
		Name string `json:"name"`
		// Value is the total as fmt prints it, cut short if it is long.
		Value string `json:"value"`
	}
	// EventsDropped replaces the events that a Feed dropped because its reader was too far behind.
	EventsDropped struct {
		Count int `json:"count"`
	}
	// ApplicationEnd comes last, unless the driver crashes.
	ApplicationEnd struct {
		// Outcome is succeeded or failed. Logs of the first release have none.
		Outcome string `json:"outcome,omitempty"`
		// Error says why the application failed, cut short if it is long.
		Error string `json:"error,omitempty"`
	}
)

// Setting is one setting of the application, with any secret in its value hidden.
type Setting struct {
	Key     string `json:"key"`
	Value   string `json:"value"`
	Default bool   `json:"default,omitempty"`
}

// Pool is the definition of a scheduling pool.
type Pool struct {
	Name     string `json:"name"`
	MinShare int    `json:"minShare"`
	Weight   int    `json:"weight"`
	// Fair divides the pool equally among its stages, and not by their age.
	Fair bool `json:"fair,omitempty"`
}
