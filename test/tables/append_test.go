package tables

import (
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/rddtest"
)

func TestAnAppendOfCSVWithoutAHeaderMustFitTheTable(t *testing.T) {
	type sale struct {
		Fruit  string
		Crates int
	}
	sc := rddtest.Local(t)
	for existing, wantError := range map[string]string{
		"fig,3\n": "", "fig,fig\n": "", ",3\n": "", "": "", "fig,3,north\n": "it has 3 columns", "fruit,crates\nfig,3\n": "it has a header",
	} {
		table := folderOf(t, map[string]string{"old.csv": existing})
		err := rdd.Parallelize(sc, []sale{{"pear", 1}}, 1).Save(t.Context(), table, csvfile.Writer{NoHeader: true}, rdd.Append())
		if (err == nil) != (wantError == "") || err != nil && !strings.Contains(err.Error(), wantError) {
			t.Errorf("%q: got %v, want %q", existing, err, wantError)
		}
	}
}
