package rdd

import (
	"reflect"

	"github.com/vonk/vonk/rdd/internal/extension"
	"github.com/vonk/vonk/rdd/internal/results"
)

func init() {
	extension.Open = func(pointer any) (*handle, *results.Job) {
		value := reflect.ValueOf(pointer)
		if _, isJob := pointer.(interface{ input() *handle }); isJob {
			return handleAt(value), (*results.Job)(value.UnsafePointer()) // a Job starts with its results.Job
		}
		return handleAt(value), nil
	}
}
