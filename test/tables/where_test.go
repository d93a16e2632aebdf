package tables

import (
	"bytes"
	"net"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

type login struct {
	ID   int
	User uuid.UUID
	From net.IP
}

type onlyID struct{ ID int }

var logins = []login{
	{1, uuid.MustParse("aaaaaaaa-0000-4000-8000-000000000001"), net.ParseIP("10.0.0.1")},
	{2, uuid.MustParse("bbbbbbbb-0000-4000-8000-000000000002"), net.ParseIP("10.0.0.2")},
}

func TestWhereFindsBytesThatAreStoredAsText(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, kind string) {
		sc := rddtest.Local(t)
		for _, partitionBy := range [][]string{{"ID"}, {"User", "From"}} {
			table := t.TempDir() + "/t"
			must(t, rdd.Parallelize(sc, logins, 1).Save(t.Context(), table, writers[kind], rdd.PartitionedBy(partitionBy...)))
			for _, second := range []rdd.ReadOption{
				rdd.Where("User", "=", logins[1].User), rdd.Where("User", "!=", logins[0].User), rdd.Where("From", "in", []net.IP{logins[1].From}),
			} {
				got, err := rdd.ReadFiles(sc, table, readerOf[login](kind), second).Collect(t.Context())
				equal(t, got, err, logins[1:])
				if len(partitionBy) > 1 {
					continue
				}
				type withoutUser struct {
					ID   int
					From net.IP
				}
				others, err := rdd.ReadFiles(sc, table, readerOf[withoutUser](kind), second).Collect(t.Context())
				equal(t, others, err, []withoutUser{{2, logins[1].From}})
			}
		}
	})
}

func TestWhereFindsAUUIDInCapitals(t *testing.T) {
	for _, kind := range []string{"csv", "jsonl"} {
		table := folderOf(t, map[string]string{"a": strings.ReplaceAll(fileOf(t, kind, logins...), "bbbbbbbb", "BBBBBBBB")})
		got, err := rdd.ReadFiles(rddtest.Local(t), table, readerOf[login](kind), rdd.Where("User", "=", logins[1].User)).Collect(t.Context())
		equal(t, got, err, logins[1:])
	}
}

func TestWhereFindsAUUIDThatParquetStoresAsBytes(t *testing.T) {
	type binary struct {
		ID        int
		Annotated [16]byte `parquet:"Annotated,uuid"`
		Bare      [16]byte
	}
	var file bytes.Buffer
	must(t, parquet.Write(&file, []binary{{1, logins[0].User, logins[0].User}, {2, logins[1].User, logins[1].User}}))
	sc, table := rddtest.Local(t), folderOf(t, map[string]string{"a": file.String()})
	for _, column := range []string{"Annotated", "Bare"} {
		for _, value := range []any{logins[1].User, [16]byte(logins[1].User), logins[1].User.String()} {
			got, err := rdd.ReadFiles(sc, table, readerOf[onlyID]("parquet"), rdd.Where(column, "=", value)).Collect(t.Context())
			equal(t, got, err, []onlyID{{2}})
		}
	}
}

func TestWhereFindsAFloat32InAFolderAndInAColumnThatIsNoField(t *testing.T) {
	type measure struct {
		ID   int
		Rate float32
	}
	inEveryFormat(t, func(t *testing.T, kind string) {
		sc := rddtest.Local(t)
		for _, options := range [][]rdd.SaveOption{nil, {rdd.PartitionedBy("Rate")}} {
			table := t.TempDir() + "/t"
			must(t, rdd.Parallelize(sc, []measure{{1, 0.1}, {2, 0.7}}, 1).Save(t.Context(), table, writers[kind], options...))
			for _, first := range []rdd.ReadOption{rdd.Where("Rate", "=", float32(0.1)), rdd.Where("Rate", "<", float32(0.7)), rdd.Where("Rate", "<=", float32(0.1))} {
				got, err := rdd.ReadFiles(sc, table, readerOf[onlyID](kind), first).Collect(t.Context())
				equal(t, got, err, []onlyID{{1}})
			}
		}
	})
}
