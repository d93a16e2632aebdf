package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/cmd/internal/vet"
)

func newVet() *cobra.Command {
	return &cobra.Command{
		Use:   "vet PACKAGE...",
		Short: "Find code that would give a wrong answer on executors",
		Long: `Find definitions that would see one thing on the driver and another on an
executor, and tasks that write shared variables.

The exit status is 1 if there are findings. To silence one, end its line with
"//vonk:ignore" and your reason.`,
		Example: "  vonk vet ./...",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var problems []error
			shown := map[vet.Finding]bool{} // two arguments may import the same package
			for _, pkg := range args {
				dir, pattern := locate(pkg)
				findings, err := vet.Check(dir, buildEnv(), pattern)
				problems = append(problems, err)
				for _, finding := range findings {
					if !shown[finding] {
						shown[finding] = true
						fmt.Fprintln(cmd.OutOrStdout(), shorten(finding))
					}
				}
			}
			if len(shown) > 0 {
				problems = append(problems, errors.New("fix each finding, or end its line with //vonk:ignore"))
			}
			return failed(errors.Join(problems...))
		},
	}
}

// warn shows what vet finds in a package that is about to run.
func warn(pkg string) {
	dir, pattern := locate(pkg)
	findings, err := vet.Check(dir, buildEnv(), pattern)
	if err != nil {
		fmt.Fprintln(os.Stderr, "vonk: warning: the program was not vetted:", err)
	}
	for _, finding := range findings {
		fmt.Fprintln(os.Stderr, "vonk: warning:", shorten(finding))
	}
}

func shorten(finding vet.Finding) vet.Finding {
	if here, err := os.Getwd(); err == nil {
		if path, err := filepath.Rel(here, finding.Position.Filename); err == nil && filepath.IsLocal(path) {
			finding.Position.Filename = path
		}
	}
	return finding
}
