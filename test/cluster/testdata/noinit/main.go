// Noinit forgets to call rdd.Init.
package main

import (
	"log"

	"github.com/vonk/vonk/rdd"
)

func main() {
	if _, err := rdd.NewContext(); err != nil {
		log.Fatal(err)
	}
}
