package settings_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/rdd/internal/settings"
)

type pools = map[string]backend.Pool

func readPools(t *testing.T, content, more string) (_ pools, warnings string, _ error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pools.xml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := parse("scheduler.mode=fair;scheduler.allocation.file=" + path + more)
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	err = s.ReadPools(&s.Endpoint, zerolog.New(&log))
	return s.Endpoint.Pools, log.String(), err
}

const twoPools = `<?xml version="1.0" encoding="UTF-8"?>
<!-- who gets what -->
<allocations>
  <pool name="café"><schedulingMode>fair</schedulingMode><weight> 2 </weight><minShare>3</minShare></pool>
  <pool name="rest"/>
</allocations>
`

func TestAPoolFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(twoPools, "UTF-8", "UTF-16", 1))
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{twoPools, "\ufeff" + twoPools, strings.ReplaceAll(twoPools, "\n", "\r\n"), utf16} {
		got, warnings, err := readPools(t, content, "")
		if diff := cmp.Diff(pools{"café": {MinShare: 3, Weight: 2, Fair: true}, "rest": {}}, got); err != nil || diff != "" || warnings != "" {
			t.Errorf("%.20q: %v %s %s", content, err, warnings, diff)
		}
	}
}

func TestABadFieldOfAPoolTakesItsDefaultWithAWarning(t *testing.T) {
	got, warnings, err := readPools(t, `<allocations><pool name="a">
		<schedulingMode>LIFO</schedulingMode><weight/><minShare>2</minShare><wieght>5</wieght></pool></allocations>`, "")
	if diff := cmp.Diff(pools{"a": {MinShare: 2}}, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	for _, named := range []string{"LIFO", "weight", "wieght"} {
		if !strings.Contains(warnings, named) {
			t.Errorf("no warning names %s: %s", named, warnings)
		}
	}
}

func TestAPoolDefinedInCodeBeatsTheFile(t *testing.T) {
	got, _, err := readPools(t, twoPools, ";scheduler.pool.café=weight=7, minShare=1")
	if diff := cmp.Diff(pools{"café": {MinShare: 1, Weight: 7}, "rest": {}}, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestAnUnusablePoolFileIsNamed(t *testing.T) {
	for _, c := range []struct{ content, more, want string }{
		{"", ";scheduler.allocation.file=missing.xml", "missing.xml: no such file"},
		{"a:\n  weight: 2\n", "", "pools.xml has no <allocations> element"},
		{"<allocations>\n<pool name='a'>\n</allocations>", "", "pools.xml: XML syntax error on line 3"},
		{"<allocations><pool name='caf\xe9'/></allocations>", "", "invalid UTF-8"},
		{"<pools/>", "", "expected element type <allocations>"},
		{"<allocations><Pool name='a'/></allocations>", "", "<Pool> is not <pool>"},
		{"<allocations><pool/></allocations>", "", "pool 1 has no name"},
		{"<allocations><pool name='a'/><pool name=' a'/></allocations>", "", `"a" is defined twice`},
		{strings.Repeat(" ", 2<<20), "", "over the limit of 1 MiB"},
	} {
		if _, _, err := readPools(t, c.content, c.more); !errors.Is(err, settings.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}
