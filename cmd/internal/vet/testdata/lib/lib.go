package lib

import "os"

var Limit int

func Home() string { return os.Getenv("HOME") } // want "inputs" reads the environment

func Over(n int64) bool { return int(n) > Limit } // want reads Limit

func Load(path string) { os.ReadFile(path) }
