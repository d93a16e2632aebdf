package rdd

import "github.com/vonk/vonk/backend"

// DriverOf lets tests listen to events and inject faults.
func DriverOf(sc *Context) *backend.Driver { return sc.app.driver }
