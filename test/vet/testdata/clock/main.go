package main

import (
	"fmt"
	"os"
	"time"

	"github.com/vonk/vonk/rdd"
)

var _ = rdd.Define("now", func(*rdd.Context, int) time.Time { return time.Now() })

func main() { fmt.Println("ran", os.Args[1:]) }
