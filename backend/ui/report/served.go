package report

import (
	"fmt"

	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

// Under the shuffle service, map output is lost with its worker and not with its executor. So the
// service has a record of its own, which the worker's executors share.

// serviceOn returns the record of a worker's shuffle service, which is named after the worker.
func (r *run) serviceOn(host string) *executorRecord {
	if r.services[host] == nil {
		lane := timeline.Lane{Span: timeline.Span{From: r.now, To: never}, Name: host, Host: host}
		r.services[host] = &executorRecord{Lane: lane}
	}
	return r.services[host]
}

// holder returns the record whose losses are those of the executor's map output.
func (x *executorRecord) holder() *executorRecord {
	if x.service != nil {
		return x.service
	}
	return x
}

func (r *run) onServiceDecommissioned(host string) {
	s := r.serviceOn(host)
	why := r.notice(r.blame(decommissioned, r.now, s), "the shuffle service on "+host+" is decommissioned")
	s.losses = append(s.losses, loss{r.now, why})
}

func (r *run) onServiceRemoved(host, reason string) {
	s := r.serviceOn(host)
	m := r.whyRemoved(s)
	why := r.notice(m, fmt.Sprintf("the shuffle service on %s is removed: %s", host, reason))
	s.To, s.losses = r.now, append(s.losses, loss{r.now, why})
	delete(r.services, host)
}
