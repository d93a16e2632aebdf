package approx_test

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/approx"
)

type visit struct {
	Page, User string
	Millis     int
}

// The distinct users, the 95th percentile and the five slowest visits of each page.
func Example() {
	err := rdd.Run(func(ctx context.Context, sc *rdd.Context) error {
		visits := rdd.Parallelize(sc, []visit{{"/", "ann", 20}, {"/", "bob", 90}, {"/", "ann", 35}}, 2)

		byPage := rdd.KeyBy(visits, func(v visit) string { return v.Page }).Cache()
		millis := rdd.MapValues(byPage, func(v visit) int { return v.Millis })
		users := approx.CountDistinctByKey(rdd.MapValues(byPage, func(v visit) string { return v.User }))
		p95 := approx.QuantilesByKey(millis, []float64{0.95})
		slowest := rdd.TopByKey(millis, 5, cmp.Compare)
		report, err := rdd.Join(users, rdd.Join(p95, slowest)).Collect(ctx)

		fmt.Println(report)
		return err
	}, rdd.Master("local[2]"))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [{/ {2 {[90] [90 35 20]}}}]
}
