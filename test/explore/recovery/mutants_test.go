package recovery_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var mutantSeeds = flag.Int("mutant-seeds", 0, "run the mutants, each for up to this many seeds")

// root is the module's folder.
const root = "../../.."

// mutant is a deliberate break of one rule of recovery. New replaces Old in File, and breaks the rule where
// the word BROKEN is true.
type mutant struct{ Name, File, Old, New string }

const mutantVariable = "VONK_MUTANT"

func load[T any](t *testing.T, name string) (list []T) {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata", name))
	check(t, err)
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	check(t, decoder.Decode(&list))
	return list
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readSource(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, file))
	check(t, err)
	return string(text)
}

// mutate returns the files that have all mutants in them, so that one build serves for all.
func mutate(t *testing.T, mutants []mutant) (files map[string]string) {
	files = map[string]string{}
	for _, m := range mutants {
		if files[m.File] == "" {
			files[m.File] = readSource(t, m.File)
			clause := regexp.MustCompile(`(?m)^package \w+$`).FindString(files[m.File])
			files[filepath.Join(filepath.Dir(m.File), "mutant.go")] = fmt.Sprintf("%s\n\nimport \"os\"\n\nvar mutant = os.Getenv(%q)\n", clause, mutantVariable)
		}
		if n := strings.Count(files[m.File], m.Old); n != 1 || !strings.Contains(m.New, "BROKEN") {
			t.Errorf("the mutant %q no longer applies: %s has %q %d times", m.Name, m.File, m.Old, n)
		}
		files[m.File] = strings.Replace(files[m.File], m.Old, strings.ReplaceAll(m.New, "BROKEN", fmt.Sprintf("(mutant == %q)", m.Name)), 1)
	}
	return files
}

func TestEveryMutantStillApplies(t *testing.T) { mutate(t, load[mutant](t, "mutants.yaml")) }

// buildMutants builds this package's tests with an overlay, which leaves the source as it is.
func buildMutants(t *testing.T, mutants []mutant) (binary string) {
	dir, replace := t.TempDir(), map[string]string{}
	for file, text := range mutate(t, mutants) {
		original, err := filepath.Abs(filepath.Join(root, file))
		check(t, err)
		replace[original] = filepath.Join(dir, strings.ReplaceAll(file, "/", "_"))
		check(t, os.WriteFile(replace[original], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	binary = filepath.Join(dir, "mutants")
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json"), "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func TestTheExplorerCatchesEveryMutant(t *testing.T) {
	if *mutantSeeds == 0 {
		t.Skip("make explore-mutants runs this")
	}
	mutants := load[mutant](t, "mutants.yaml")
	binary := buildMutants(t, mutants)
	run := func(t *testing.T, name string) (string, error) {
		cmd := exec.CommandContext(t.Context(), binary, "-test.run", "WorkloadsSurviveDrawnFaults", "-seeds", fmt.Sprint(*mutantSeeds))
		cmd.Env = append(os.Environ(), mutantVariable+"="+name)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	// Without this, any violation of the real code would pass for a catch.
	if !t.Run("no mutant", func(t *testing.T) {
		if out, err := run(t, ""); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}) {
		return
	}
	for _, m := range mutants {
		t.Run(m.Name, func(t *testing.T) {
			var seed int
			var workload, check string
			out, _ := run(t, m.Name) // the output says how it ended
			if _, err := fmt.Sscanf(out, caughtLine, &seed, &workload, &check); err != nil {
				t.Fatalf("not caught in %d seeds:\n%s", *mutantSeeds, out)
			}
			fmt.Printf("%5d seeds  %-20s %s\n", seed+1, check, m.Name)
		})
	}
}
