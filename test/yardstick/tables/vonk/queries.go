package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/jsonfile"
)

var summary = rdd.Define("summary", func(sc *rdd.Context, data string) rdd.RDD[string] {
	type item struct {
		Flag, Status         string
		Quantity             int64
		Price, Discount, Tax float64
		Shipped              time.Time
	}
	type group struct{ Flag, Status string }
	type totals struct {
		Quantity, Count            int64
		Price, Discounted, Charged float64
	}
	last := day(2025, time.June, 1)
	items := table[item](sc, data, "items").Filter(func(i item) bool { return !i.Shipped.After(last) })
	each := rdd.Map(items, func(i item) rdd.Pair[group, totals] {
		discounted := i.Price * (1 - i.Discount)
		return rdd.KV(group{i.Flag, i.Status}, totals{i.Quantity, 1, i.Price, discounted, discounted * (1 + i.Tax)})
	})
	sums := rdd.ReduceByKey(each, func(a, b totals) totals {
		return totals{a.Quantity + b.Quantity, a.Count + b.Count, a.Price + b.Price, a.Discounted + b.Discounted, a.Charged + b.Charged}
	})
	return rdd.Map(sums, func(p rdd.Pair[group, totals]) string {
		return line(p.Key.Flag, p.Key.Status, p.Value.Quantity, p.Value.Price, p.Value.Discounted, p.Value.Charged, p.Value.Count)
	})
})

type sales struct {
	Amount float64
	Count  int64
}

var revenue = rdd.Define("revenue", func(sc *rdd.Context, data string) rdd.Job[sales] {
	type item struct {
		Quantity        int64
		Price, Discount float64
		Shipped         time.Time
	}
	from, to := day(2021, time.January, 1), day(2022, time.January, 1)
	items := table[item](sc, data, "items").Filter(func(i item) bool {
		return !i.Shipped.Before(from) && i.Shipped.Before(to) && i.Discount > 0.045 && i.Discount < 0.075 && i.Quantity < 24
	})
	each := rdd.Map(items, func(i item) sales { return sales{i.Price * i.Discount, 1} })
	return rdd.Reduce(each, func(a, b sales) sales { return sales{a.Amount + b.Amount, a.Count + b.Count} })
})

var slice = rdd.Define("slice", func(sc *rdd.Context, data string) rdd.RDD[string] {
	type item struct {
		Mode, Note string
		Price      float64
	}
	type totals struct {
		Count int64
		Price float64
		Note  string
	}
	items := table[item](sc, data, "items", rdd.Where("order_id", ">=", 1_000_000), rdd.Where("order_id", "<", 1_030_000))
	each := rdd.Map(items, func(i item) rdd.Pair[string, totals] { return rdd.KV(i.Mode, totals{1, i.Price, i.Note}) })
	sums := rdd.ReduceByKey(each, func(a, b totals) totals { return totals{a.Count + b.Count, a.Price + b.Price, max(a.Note, b.Note)} })
	return rdd.Map(sums, func(p rdd.Pair[string, totals]) string {
		return line(p.Key, p.Value.Count, p.Value.Price, p.Value.Note)
	})
})

// worth is an order, and the price of its items that have not been shipped.
type worth = rdd.Pair[int64, float64]

var backlog = rdd.Define("backlog", func(sc *rdd.Context, data string) rdd.Job[[]worth] {
	type customer struct {
		ID      int64 `parquet:"customer_id"`
		Segment string
	}
	type order struct {
		ID       int64 `parquet:"order_id"`
		Customer int64 `parquet:"customer_id"`
		Placed   time.Time
	}
	type item struct {
		Order           int64 `parquet:"order_id"`
		Price, Discount float64
		Shipped         time.Time
	}
	today := day(2022, time.March, 15)
	builders := rdd.Map(table[customer](sc, data, "customers").Filter(func(c customer) bool { return c.Segment == "building" }),
		func(c customer) rdd.Pair[int64, bool] { return rdd.KV(c.ID, true) })
	placed := rdd.Map(table[order](sc, data, "orders").Filter(func(o order) bool { return o.Placed.Before(today) }),
		func(o order) rdd.Pair[int64, int64] { return rdd.KV(o.Customer, o.ID) })
	unshipped := rdd.Map(table[item](sc, data, "items").Filter(func(i item) bool { return i.Shipped.After(today) }),
		func(i item) worth { return rdd.KV(i.Order, i.Price*(1-i.Discount)) })

	orders := rdd.Values(rdd.Join(placed, builders))
	prices := rdd.MapValues(rdd.Join(unshipped, orders), func(p rdd.Pair[float64, bool]) float64 { return p.Key })
	sums := rdd.ReduceByKey(prices, func(a, b float64) float64 { return a + b })
	return rdd.Top(sums, 10, func(a, b worth) int { return cmp.Compare(a.Value, b.Value) })
})

func backlogLines(top []worth) (lines []string) {
	for _, w := range top {
		lines = append(lines, line(w.Key, w.Value))
	}
	return lines
}

var pairs = rdd.Define("pairs", func(sc *rdd.Context, data string) rdd.RDD[rdd.Pair[int64, int64]] {
	type item struct {
		Part     int64 `parquet:"part_id"`
		Quantity int64
	}
	add := func(a, b int64) int64 { return a + b }
	counts := rdd.ReduceByKey(rdd.Map(table[item](sc, data, "items"), func(i item) rdd.Pair[item, int64] { return rdd.KV(i, int64(1)) }), add)
	return rdd.ReduceByKey(rdd.Map(counts, func(p rdd.Pair[item, int64]) rdd.Pair[int64, int64] { return rdd.KV(p.Value, int64(1)) }), add)
})

type visits struct{ Sessions, Visitors int64 }

var sessions = rdd.Define("sessions", func(sc *rdd.Context, data string) rdd.Job[visits] {
	type click struct {
		Visitor string
		Millis  int64
		Device  struct{ OS string }
	}
	const longestGap = 30 * 60 * 1000
	clicks := rdd.ReadFiles(sc, filepath.Join(data, "clicks.jsonl"), jsonfile.Reader[click]{}).
		Filter(func(c click) bool { return c.Device.OS != "linux" })
	times := rdd.GroupByKey(rdd.Map(clicks, func(c click) rdd.Pair[string, int64] { return rdd.KV(c.Visitor, c.Millis) }))
	each := rdd.Map(times, func(p rdd.Pair[string, []int64]) visits {
		millis, v := slices.Clone(p.Value), visits{Sessions: 1, Visitors: 1}
		slices.Sort(millis)
		for i := 1; i < len(millis); i++ {
			if millis[i]-millis[i-1] > longestGap {
				v.Sessions++
			}
		}
		return v
	})
	return rdd.Reduce(each, func(a, b visits) visits { return visits{a.Sessions + b.Sessions, a.Visitors + b.Visitors} })
})

type ingested struct {
	Order    int64     `csv:"order_id" parquet:"order_id"`
	Part     int64     `csv:"part_id" parquet:"part_id"`
	Quantity int64     `parquet:"quantity"`
	Price    float64   `parquet:"price"`
	Discount float64   `parquet:"discount"`
	Tax      float64   `parquet:"tax"`
	Flag     string    `parquet:"flag"`
	Status   string    `parquet:"status"`
	Shipped  time.Time `parquet:"shipped,date"`
	Mode     string    `parquet:"mode"`
	Note     string    `parquet:"note"`
}

var ingest = rdd.Define("ingest", func(sc *rdd.Context, data string) rdd.RDD[ingested] {
	return rdd.ReadFiles(sc, filepath.Join(data, "items.csv"), csvfile.Reader[ingested]{}).
		Filter(func(i ingested) bool { return i.Quantity > 5 })
})
