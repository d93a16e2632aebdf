package main

import (
	"cmp"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/executor/scratch"
)

func newSubmit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] PACKAGE|BINARY [ARG...]",
		Short: "Run your own program",
		Long: `Run your own program, with settings from the command line.

A package is built with "go build" first. The program runs here, as the driver,
and the workers of a cluster fetch its binary from it. What follows the program
is its own arguments. The exit status is the program's.`,
		Example: "  vonk submit --master vonk://10.0.0.1:7077 --conf driver.host=10.0.0.9 ./cmd/report 2024/",
		Args:    arguments(1, -1),
	}
	cmd.Flags().SetInterspersed(false)
	settings := addSettingFlags(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		target, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(filepath.Base(target), ".go")
		given, err := settings(name)
		if err != nil {
			return err
		}
		if info, err := os.Stat(target); err != nil || info.IsDir() || strings.HasSuffix(target, ".go") {
			if target, err = build(args[0], name); err != nil {
				return failed(err)
			}
		}
		return failed(become(target, args[1:], given))
	}
	return cmd
}

// become replaces this process by the program, so that signals and the exit
// status need no forwarding.
func become(binary string, args []string, settings map[string]string) error {
	encoded, err := json.Marshal(settings)
	if err == nil {
		err = os.Setenv(standalone.SettingsVariable, string(encoded))
	}
	if err == nil {
		err = checkPlatform(binary)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", binary, syscall.Exec(binary, append([]string{binary}, args...), os.Environ()))
}

func checkPlatform(binary string) error {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil //nolint:nilerr // it may be a script that starts a Go program
	}
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	if platform := built["GOOS"] + "/" + built["GOARCH"]; platform != "/" && platform != standalone.Platform {
		return fmt.Errorf("the program is built for %s, and this machine runs %s: the driver and the workers need the same OS and CPU", platform, standalone.Platform)
	}
	return nil
}

// build puts the binary in a scratch folder whose lock the program inherits. The
// first build after the program has ended removes it.
func build(pkg, name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir, err := scratch.Make(scratch.NewPath(filepath.Join(cache, "vonk", "builds")))
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir.Path(), name)
	compiler := exec.Command("go", "build", "-o", binary, "--", pkg)
	// A static binary runs on workers whose C library is not this machine's.
	compiler.Env = append(os.Environ(), "CGO_ENABLED="+cmp.Or(os.Getenv("CGO_ENABLED"), "0"))
	compiler.Stdout, compiler.Stderr = os.Stderr, os.Stderr
	if info, err := os.Stat(pkg); err == nil && info.IsDir() { // it may be in a module of its own
		compiler.Dir, compiler.Args[len(compiler.Args)-1] = pkg, "."
	}
	if err = compiler.Run(); err == nil {
		err = dir.Bequeath()
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("%s is no binary, and building it as a package failed: %w", pkg, err), dir.Remove())
	}
	return binary, nil
}
