package docs_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/parquetfile"
	"github.com/vonk/vonk/rdd/rddtest"
	"github.com/vonk/vonk/test/internal/postgres"
)

// recipe names the program of one section, and tries the section's commands.
type recipe struct {
	program string
	try     func(w *workplace, commands string)
}

var recipes = map[string]recipe{
	"A nightly load":               {"nightly", tryNightlyLoad},
	"Calling a service":            {"lookup", tryCallingAService},
	"Loading a database":           {"customers", tryLoadingADatabase},
	"A loop that outlasts a crash": {"ranks", tryOutlastingACrash},
	"Launching from CI":            {"nightly", tryLaunchingFromCI},
}

func TestEveryRecipeDoesWhatItSays(t *testing.T) {
	t.Parallel()
	sections := strings.Split(read(t, root+"/docs/recipes.md"), "\n## ")[1:]
	if len(sections) != len(recipes) {
		t.Fatalf("there are %d recipes, and %d tests", len(sections), len(recipes))
	}
	for _, section := range sections {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			w, r := newWorkplace(t), recipes[title]
			if r.try == nil {
				t.Fatal("this recipe has no test")
			}
			source := section
			if !goBlock.MatchString(section) { // it runs the first recipe's program
				source = sections[0]
			}
			w.build(r.program, w.goFiles(source)...)
			r.try(w, shellBlock.FindStringSubmatch(section)[1])
		})
	}
}

func tryNightlyLoad(w *workplace, commands string) {
	w.write("exports/1.csv", "id,day,amount\n1,2024-01-30,5\n2,2024-01-31,7\n3,2024-01-31,much\n")
	w.write("exports/2.csv", "id,day,amount\n2,2024-01-31,8\n4,2024-01-31,9\n")
	w.run("DAY=2024-01-30\n"+commands, 0, "rejected: 0")
	for range 2 {
		w.run("DAY=2024-01-31\n"+commands, 0, "rejected: 1")
	}
	w.run("cat rejects/2024-01-31/*", 0, "much")
	type order struct{ ID, Amount float64 }
	table := rdd.ReadFiles(rddtest.Local(w), w.dir+"/orders", parquetfile.Reader[order]{})
	all, err := rdd.SortByKey(rdd.Map(table, func(o order) rdd.Pair[float64, float64] { return rdd.KV(o.ID, o.Amount) })).Collect(w.Context())
	if fmt.Sprint(all) != "[{1 5} {2 8} {4 9}]" {
		w.Errorf("the table has %v, %v", all, err)
	}
}

func tryCallingAService(w *workplace, commands string) {
	var busyCalls, refusals atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch q := r.FormValue("q"); {
		case q == "nowhere":
			refusals.Add(1)
			out.WriteHeader(http.StatusBadRequest)
		case q == "7 Elm & Oak" && busyCalls.Add(1) == 1:
			out.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprint(out, strings.ToUpper(q))
		}
	}))
	defer service.Close()
	w.env = append(w.env, "SERVICE_URL="+service.URL)
	var addresses, want string
	for i := range 100 {
		addresses += fmt.Sprintf("%d Elm & Oak\n", i)
		want += fmt.Sprintf("%d Elm & Oak\t%[1]d ELM & OAK\n", i)
	}
	w.write("addresses.txt", addresses)
	var calls int
	_, count, _ := strings.Cut(w.run(commands, 0), "calls: ")
	if _, err := fmt.Sscan(count, &calls); err != nil || calls <= 100 {
		w.Errorf("counted %d calls for 100 records and a retry: %v", calls, err)
	}
	w.run("cat answers/part-* && rm -r answers", 0, want)
	w.write("addresses.txt", addresses+"nowhere\n")
	if w.run(commands, 1, "400 Bad Request for q=nowhere", "correct the input"); refusals.Load() != 1 {
		w.Errorf("the refused request was made %d times", refusals.Load())
	}
}

func tryLoadingADatabase(w *workplace, commands string) {
	dsn := postgres.Start(w)
	db, err := sql.Open("pgx", dsn)
	w.check(err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE customers (id bigint PRIMARY KEY, name text NOT NULL, email text); INSERT INTO customers VALUES (1, 'old', 'old@example.com')")
	w.check(err)
	w.write("exports/1.jsonl", `{"id": 1, "name": "Ann"}`+"\n"+`{"id": 2, "name": "Bob"}`+"\n"+`{"id": 2, "name": "O'Neil", "email": "o@example.com"}`)
	w.env = append(w.env, "DATABASE_URL="+dsn)
	w.run(commands, 0)
	w.run(commands, 0)
	var table string
	w.check(db.QueryRow("SELECT string_agg(c::text, ' ' ORDER BY id) FROM customers c").Scan(&table))
	if table != "(1,Ann,) (2,O'Neil,o@example.com)" {
		w.Errorf("the table has %s", table)
	}
}

func tryOutlastingACrash(w *workplace, commands string) {
	w.write("links.txt", "a b\na c\nb c\nc a\nd c\nc d\n")
	undisturbed := w.run("{ "+commands+"} >/dev/null && cat ranked/part-* && rm -r ranked", 0, "c\t1.")
	w.write("ranked", "keeps the run from succeeding, if the kill comes late")
	killed := w.command("exec " + commands)
	stdout, err := killed.StdoutPipe()
	w.check(err)
	w.check(killed.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if lines.Text() == "round 50" {
			w.check(killed.Process.Kill())
		}
	}
	if killed.Wait() == nil {
		w.Fatal("the first run has succeeded")
	}
	w.run("rm ranked && "+commands, 0, "reused the checkpoint", "round 100")
	if resumed := w.run("cat ranked/part-* && find work -type f", 0); resumed != undisturbed {
		w.Errorf("got\n%swant\n%s", resumed, undisturbed)
	}
}

func tryLaunchingFromCI(w *workplace, commands string) {
	w.build("vonk", root+"/cmd/vonk")
	w.env = append(w.env, "PATH="+w.dir+":"+os.Getenv("PATH"), "DAY=2024-01-31")
	master := w.serve("vonk master --port=0 --ui-port=0")
	w.serve(`bash -c 'exec vonk worker ` + master + ` --cores=2 --memory=4g --ui-port=0 --work-dir=work 2> >(grep --line-buffered "registered with the master")'`)
	w.write("shared/exports/1.csv", "id,day,amount\n1,2024-01-31,5\n2,2024-01-31,much\n")
	commands = regexp.MustCompile(`vonk://\S+`).ReplaceAllString(commands, master)
	w.run(strings.NewReplacer("/shared", w.dir+"/shared", "./cmd/nightly", "./nightly").Replace(commands), 0, "rejected: 1")
	w.run("ls shared/orders/day=2024-01-31", 0, ".parquet")
}
