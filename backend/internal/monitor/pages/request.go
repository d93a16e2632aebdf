package pages

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// request is one request for a page. It is also the data of the page's template.
type request struct {
	Config
	App  status.Application
	Body any

	store *status.Store
	query url.Values
}

// intParam returns -1 for a parameter that is missing or is not a number.
func (req *request) intParam(name string) int {
	n, err := strconv.Atoi(req.query.Get(name))
	if err != nil {
		return -1
	}
	return n
}

func (req *request) notFound(what string) error {
	return fmt.Errorf("no %s %q", what, req.query.Get("id"))
}
